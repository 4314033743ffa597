/** The chat server, for features other than answers. */

import { computed } from "vue";
import type { Schemas } from "@/api/client";
import { useResource } from "@/api/requests";
import { defineMessages } from "@/ui/i18n";
import { isAnsweringEnabled } from "./conversation";
import { fetchConfiguration } from "./requests";

export type ChatServer = Schemas["ChatServer"];

const t = defineMessages({
  en: {
    local: (subject: string, { model, host }: ChatServer) =>
      `${subject} is sent to ${model} at ${host}, on this server’s own machine.`,
    remote: (subject: string, { model, host }: ChatServer) =>
      `${subject} leaves this server: it is sent to ${model} at ${host}.`,
  },
  zh: {
    local: (subject, { model, host }) =>
      `${subject}会发送给 ${host} 上的 ${model}，它与本服务器在同一台机器上。`,
    remote: (subject, { model, host }) =>
      `${subject}会离开本服务器，发送给 ${host} 上的 ${model}。`,
  },
});

/** Its value is undefined if no chat model is set, or if the user has turned answers off. */
export function useChatServer() {
  const configuration = useResource(fetchConfiguration);
  return computed(() => (isAnsweringEnabled.value && configuration.data?.chat_server) || undefined);
}

/** Returns a sentence that says where `subject`, a singular noun phrase, is sent. */
export const describeRecipient = (subject: string, server: ChatServer) =>
  (server.is_local ? t.local : t.remote)(subject, server);
