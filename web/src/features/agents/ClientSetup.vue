<script setup lang="ts">
import { Copy } from "@lucide/vue";
import { computed, ref } from "vue";
import { baseUrl } from "@/api/baseUrl";
import AppButton from "@/ui/AppButton.vue";
import { copyToClipboard } from "@/ui/clipboard";
import { uiMessages } from "@/ui/messages";
import SelectBox from "@/ui/SelectBox.vue";
import TextField from "@/ui/TextField.vue";
import { t } from "./messages";

const { token } = defineProps<{ token: string }>();
const client = ref<keyof typeof t.clients>("http");
const commandPathInput = ref("");
// Windows' "Copy as path" encloses a path in quotation marks.
const commandPath = computed(
  () => commandPathInput.value.trim().replace(/^"(.*)"$/, "$1") || "/absolute/path/to/pkb",
);

const serverUrl = baseUrl.href.slice(0, -1);
const formatMcpConfig = (entry: object) =>
  JSON.stringify({ mcpServers: { "personal-kb": entry } }, null, 2);
const quoteForShell = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

const configText = computed(() => {
  const [url, bearer] = [`${serverUrl}/mcp`, `Bearer ${token}`];
  const env = { PERSONAL_KB_URL: serverUrl, PERSONAL_KB_TOKEN: token };
  const exports = Object.entries(env).map(
    ([name, value]) => `export ${name}=${quoteForShell(value)}`,
  );
  return {
    http: formatMcpConfig({ type: "http", url, headers: { Authorization: bearer } }),
    claude: `claude mcp add --transport http personal-kb ${quoteForShell(url)} --header ${quoteForShell(`Authorization: ${bearer}`)}`,
    stdio: formatMcpConfig({ command: commandPath.value, args: ["mcp"], env }),
    shell: [...exports, "pkb ls"].join("\n"),
  }[client.value];
});
</script>

<template>
  <section class="setup stack" :aria-label="t.connect">
    <div class="row wrap">
      <h2>{{ t.connect }}</h2>
      <SelectBox v-model="client" :label="t.client" :options="t.clients" />
      <AppButton :icon="Copy" @click="copyToClipboard(configText)">{{ uiMessages.copy }}</AppButton>
    </div>
    <template v-if="client === 'stdio'">
      <TextField v-model="commandPathInput" :label="t.commandPath" :hint="t.commandPathHint" />
      <p class="muted">{{ t.stdioSteps }}</p>
    </template>
    <pre>{{ configText }}</pre>
  </section>
</template>

<style scoped>
.setup {
  gap: 12px;
}

h2 {
  flex: 100 1 240px;
}

.select {
  flex: 1 1 220px;
}

pre {
  padding: 14px 16px;
  border-radius: var(--radius);
  background: var(--surface-sunken);
  overflow-wrap: anywhere;
  white-space: pre-wrap;
}
</style>
