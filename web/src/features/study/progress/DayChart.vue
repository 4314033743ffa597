<!--
  A bar chart of `days`. The pointer or the arrow keys select the day that the caption describes.
-->
<script setup lang="ts">
import { computed, ref } from "vue";
import { formatNumber } from "@/ui/format";
import { language } from "@/ui/i18n";

const { days, formatValue } = defineProps<{
  label: string;
  days: { date: string; value: number }[];
  formatValue: (value: number) => string;
}>();
const selectedIndex = ref(days.length - 1);

/** The y-axis maximum: a round number whose half is an integer. */
const axisMax = computed(() => {
  const half = Math.max(1, ...days.map(({ value }) => value / 2));
  const unit = 10 ** Math.floor(Math.log10(half));
  return 2 * Math.ceil(half / unit) * unit;
});

function formatDay(index: number) {
  const format = { month: "short", day: "numeric", timeZone: "UTC" } as const;
  return new Date(days[index]?.date ?? 0).toLocaleDateString(language.value, format);
}

const caption = computed(
  () => `${formatDay(selectedIndex.value)}: ${formatValue(days[selectedIndex.value]?.value ?? 0)}`,
);
const moveSelection = (delta: number) =>
  (selectedIndex.value = Math.min(Math.max(selectedIndex.value + delta, 0), days.length - 1));
</script>

<template>
  <figure>
    <figcaption>{{ caption }}</figcaption>
    <div class="y-axis muted" aria-hidden="true">
      <span v-for="value in [axisMax, axisMax / 2, 0]" :key="value">{{ formatNumber(value) }}</span>
    </div>
    <div
      class="plot"
      role="slider"
      tabindex="0"
      :aria-label="label"
      aria-valuemin="0"
      :aria-valuemax="days.length - 1"
      :aria-valuenow="selectedIndex"
      :aria-valuetext="caption"
      @keydown.left.prevent="moveSelection(-1)"
      @keydown.right.prevent="moveSelection(1)"
    >
      <div
        v-for="({ date, value }, index) in days"
        :key="date"
        :class="{ selected: index === selectedIndex }"
        @pointerenter="selectedIndex = index"
      >
        <span :class="{ some: value }" :style="{ height: `${(100 * value) / axisMax}%` }" />
      </div>
    </div>
    <div class="x-axis muted" aria-hidden="true">
      <span v-for="index in [0, days.length >> 1, days.length - 1]" :key="index">
        {{ formatDay(index) }}
      </span>
    </div>
  </figure>
</template>

<style scoped>
figure {
  display: grid;
  grid-template-columns: auto minmax(0, 1fr);
  gap: 6px 10px;
  font-variant-numeric: tabular-nums;
}

figcaption {
  grid-column: 1 / -1;
  margin-bottom: 12px;
  font-weight: 500;
}

.y-axis,
.x-axis {
  display: flex;
  justify-content: space-between;
  font-size: 0.75rem;
}

.y-axis {
  flex-direction: column;
  margin: -9px 0;
  text-align: end;
}

.x-axis {
  grid-column: 2;
}

.plot {
  display: flex;
  height: 200px;
  border-bottom: 1px solid var(--border-strong);
  background: linear-gradient(var(--border) 1px, transparent 0) 0 0 / 100% 50%;
}

.plot > div {
  display: flex;
  flex: 1;
  align-items: end;
  justify-content: center;
}

.plot > .selected {
  background: var(--hover);
}

.some {
  width: min(70%, 44px);
  min-height: 2px;
  border-radius: 3px 3px 0 0;
  background: var(--accent);
}
</style>
