<!-- Names the chat server that receives questions and passages, if one is configured. -->
<script setup lang="ts">
import { computed } from "vue";
import { useResource } from "@/api/requests";
import { isAnsweringEnabled } from "./conversation";
import { t } from "./messages";
import { fetchConfiguration } from "./requests";

const configuration = useResource(fetchConfiguration);
const text = computed(() => {
  if (!isAnsweringEnabled.value) return t.answeringDisabled;
  const server = configuration.data?.chat_server;
  if (!server) return undefined;
  return (server.is_local ? t.localChatServer : t.remoteChatServer)(server.model, server.host);
});
</script>

<template>
  <p v-if="text" class="muted small">
    {{ text }}
    <button type="button" @click="isAnsweringEnabled = !isAnsweringEnabled">
      {{ isAnsweringEnabled ? t.disableAnswering : t.enableAnswering }}
    </button>
  </p>
</template>

<style scoped>
button {
  color: var(--accent);
  text-decoration: underline;
  text-underline-offset: 3px;
}
</style>
