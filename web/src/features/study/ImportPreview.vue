<!-- The first rows of a word list or a dictionary, as an import would parse them. -->
<script setup lang="ts">
import { computed } from "vue";
import type { Schemas } from "@/api/client";
import { useResource } from "@/api/requests";
import { defineMessages, formatCount } from "@/ui/i18n";
import { formatNumber } from "@/ui/format";
import LoadState from "@/ui/LoadState.vue";
import { formatSkippedRows } from "./imports";
import { wordMessages } from "./words/messages";
import type { Status } from "./words/statuses";

type Preview = Schemas["ImportPreview"];

const { fetchPreview } = defineProps<{ fetchPreview: (signal: AbortSignal) => Promise<Preview> }>();

const t = defineMessages({
  en: {
    title: "Preview",
    columns: {
      word: "Word",
      phonetic: "Pronunciation",
      meaning: "Meaning",
      sentence: "Sentence",
      status: "Status",
    },
    skipped: (count: number, rows: string) =>
      `${formatCount(count, "row")} will be skipped: ${rows}`,
  },
  zh: {
    title: "预览",
    columns: { word: "单词", phonetic: "音标", meaning: "释义", sentence: "例句", status: "状态" },
    skipped: (count, rows) => `将跳过 ${formatNumber(count)} 行：${rows}`,
  },
});
type Column = keyof typeof t.columns;

const preview = useResource((signal) => fetchPreview(signal), { watch: () => fetchPreview });

/** A column that is empty in every row is hidden, except `word` and `meaning`. */
const columns = computed(() =>
  (Object.keys(t.columns) as Column[]).filter(
    (column) =>
      ["word", "meaning"].includes(column) || preview.data?.rows.some((row) => row[column]),
  ),
);

const formatCell = (row: Schemas["PreviewRow"], column: Column) =>
  column === "status" ? wordMessages.statuses[row.status as Status] : row[column];
</script>

<template>
  <p v-if="preview.error" class="notice danger" role="alert">{{ preview.error.message }}</p>
  <LoadState v-else v-slot="{ data }" :resource="preview">
    <slot :preview="data" />
    <div class="rows" role="region" :aria-label="t.title" tabindex="0">
      <table class="table small">
        <thead>
          <tr>
            <th v-for="column in columns" :key="column">{{ t.columns[column] }}</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="(row, index) in data.rows" :key="index">
            <td v-for="column in columns" :key="column" :class="column">
              {{ formatCell(row, column) }}
            </td>
          </tr>
        </tbody>
      </table>
    </div>
    <p v-if="data.skipped" class="notice warning">
      {{ t.skipped(data.skipped, formatSkippedRows(data)) }}
    </p>
  </LoadState>
</template>

<style scoped>
.rows {
  max-height: 240px;
  overflow: auto;
}

.rows :is(th, td) {
  padding: 6px 8px;
  vertical-align: top;
}

td {
  white-space: pre-line;
  overflow-wrap: break-word;
}

.word {
  font-weight: 500;
}

.status {
  white-space: nowrap;
}
</style>
