<script setup lang="ts">
import { api, unwrapData } from "@/api/client";
import { useResource } from "@/api/requests";
import { translateMessage } from "@/api/translation";
import { formatBytes, formatNumber } from "@/ui/format";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import { t } from "./messages";

const GROUPS = [
  { title: "storage", totals: ["files", "chunks", "originalBytes", "freeBytes"] },
  { title: "queues", totals: ["runningJobs", "queuedJobs", "failedFiles", "pendingErasures"] },
] as const;

const overview = useResource((signal) => unwrapData(api.GET("/api/v1/overview", { signal })), {
  poll: () => 3000,
});
</script>

<template>
  <PageLayout :title="t.overview" :text="t.overviewText">
    <LoadState v-slot="{ data }" :resource="overview">
      <template v-if="data.totals">
        <section v-for="{ title, totals } in GROUPS" :key="title" class="stack">
          <h2>{{ t[title] }}</h2>
          <dl>
            <div v-for="name in totals" :key="name" class="card">
              <dt class="muted small">{{ t.totals[name] }}</dt>
              <dd>
                {{ (name.endsWith("Bytes") ? formatBytes : formatNumber)(data.totals[name]) }}
              </dd>
            </div>
          </dl>
        </section>
      </template>
      <p v-else class="notice warning">{{ t.noTotals }}</p>
      <section class="stack">
        <h2>{{ t.services }}</h2>
        <ul class="card list">
          <li v-for="{ name, ready, notReadyCode, notReadyReason } in data.services" :key="name">
            <span class="grow">{{ name }}</span>
            <span class="badge truncate" :class="ready ? 'success' : 'danger'">{{
              ready
                ? t.serving
                : translateMessage({ error_code: notReadyCode, text: notReadyReason })
            }}</span>
          </li>
        </ul>
      </section>
    </LoadState>
  </PageLayout>
</template>

<style scoped>
section {
  gap: 10px;
  margin-bottom: 8px;
}

dl {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(150px, 1fr));
  gap: 12px;
}

dl > div {
  padding: 14px 16px;
}

dd {
  font: 500 1.75rem / 1.3 var(--font-serif);
}
</style>
