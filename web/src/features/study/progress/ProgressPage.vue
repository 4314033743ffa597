<script setup lang="ts">
import { Layers } from "@lucide/vue";
import { computed, ref } from "vue";
import { api, unwrapData } from "@/api/client";
import { useResource } from "@/api/requests";
import { formatNumber } from "@/ui/format";
import AppButton from "@/ui/AppButton.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import SelectBox from "@/ui/SelectBox.vue";
import { getTimeZone } from "../time";
import { titles } from "../titles";
import DayChart from "./DayChart.vue";
import { t } from "./messages";

const progress = useResource((signal) =>
  unwrapData(
    api.GET("/api/v1/progress", { params: { query: { timeZone: getTimeZone() } }, signal }),
  ),
);
const metric = ref<keyof typeof t.valueFormatters>("wordsRead");
const period = ref<keyof typeof t.periods>("30");
const metricLabels = computed(() => {
  const { wordsRead, reviews, known } = t.totals;
  return { wordsRead, reviews, known };
});
</script>

<template>
  <PageLayout :title="titles.progress" :text="t.timeZoneNote(getTimeZone())">
    <template v-if="progress.data?.due" #actions>
      <AppButton variant="primary" :icon="Layers" to="/review">{{ t.review }}</AppButton>
    </template>
    <LoadState v-slot="{ data }" :resource="progress">
      <dl>
        <div v-for="(label, name) in t.totals" :key="name" class="card">
          <dt class="muted small">{{ label }}</dt>
          <dd>{{ formatNumber(data[name]) }}</dd>
        </div>
      </dl>
      <section class="card padded stack">
        <div class="chart-controls row wrap">
          <SelectBox v-model="metric" :label="t.metric" :options="metricLabels" />
          <SelectBox v-model="period" :label="t.period" :options="t.periods" />
        </div>
        <DayChart
          :key="period"
          :label="metricLabels[metric]"
          :days="data.days.slice(-period).map((day) => ({ date: day.date, value: day[metric] }))"
          :format-value="t.valueFormatters[metric]"
        />
      </section>
    </LoadState>
  </PageLayout>
</template>

<style scoped>
dl {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(140px, 1fr));
  gap: 12px;
}

dl > div {
  padding: 14px 16px;
}

dd {
  font: 500 1.75rem / 1.3 var(--font-serif);
}

.chart-controls {
  justify-content: space-between;
}
</style>
