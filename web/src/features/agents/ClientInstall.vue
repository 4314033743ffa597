<script setup lang="ts">
import { Copy } from "@lucide/vue";
import { baseUrl } from "@/api/baseUrl";
import { api, unwrapBody, type Schemas } from "@/api/client";
import { useResource } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import { copyToClipboard } from "@/ui/clipboard";
import LoadState from "@/ui/LoadState.vue";
import { uiMessages } from "@/ui/messages";
import { t } from "./messages";

const wheel = useResource((signal) => unwrapBody(api.GET("/client", { signal })));
const serverUrl = baseUrl.href.slice(0, -1);

// Unlike single quotes, double quotes work in every shell of Windows too.
const formatCommand = ({ filename, python_version }: Schemas["ClientWheel"]) =>
  `uv tool install --reinstall --python ${python_version} "${serverUrl}/client/${filename}"`;
</script>

<template>
  <section class="card padded stack" :aria-label="t.install">
    <LoadState v-slot="{ data }" :resource="wheel">
      <div class="row">
        <h2 class="grow">{{ t.install }}</h2>
        <AppButton :icon="Copy" @click="copyToClipboard(formatCommand(data))">{{
          uiMessages.copy
        }}</AppButton>
      </div>
      <p class="muted">{{ t.installText }}</p>
      <pre>{{ formatCommand(data) }}</pre>
      <p class="muted">{{ t.watchText }}</p>
      <pre>{{ `pkb login "${serverUrl}"\npkb sync ~/notes --watch --yes` }}</pre>
    </LoadState>
  </section>
</template>

<style scoped>
section {
  gap: 12px;
}

pre {
  padding: 14px 16px;
  border-radius: var(--radius);
  background: var(--surface-sunken);
  overflow-wrap: anywhere;
  white-space: pre-wrap;
}
</style>
