import { watch } from "vue";
import { createStoredRef } from "@/ui/storage";

export interface Session {
  token: string;
  user: { id: string; username: string; role: string };
}

export const session = createStoredRef<Session | null>("session", null);

/** True if the server, rather than a logout, ended the last session, in this tab or another. */
export const sessionExpired = createStoredRef("sessionExpired", false);

/** Calls `callback` synchronously on each login and logout, in this tab or another. */
export function onAccountChange(callback: () => void): void {
  watch(() => session.value?.token, callback, { flush: "sync" });
}
