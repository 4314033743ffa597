<script setup lang="ts">
import HighlightedText from "@/features/source/HighlightedText";
import TableRows from "@/features/source/TableRows.vue";
import type { Excerpt } from "./excerpt";
import { t } from "./messages";

defineProps<{ excerpt: Excerpt }>();
</script>

<template>
  <p v-if="'span' in excerpt" class="excerpt" :class="excerpt.kind">
    <HighlightedText :span="excerpt.span" />
  </p>
  <div v-else class="rows">
    <TableRows v-if="excerpt.kind === 'table'" :table="excerpt.table" />
    <template v-else>
      <dl v-for="({ cells }, row) in excerpt.table.rows" :key="row" class="small">
        <template v-for="(cell, column) in cells" :key="column">
          <div v-if="cell.text">
            <dt class="muted">
              <HighlightedText
                v-if="excerpt.table.header[column]"
                :span="excerpt.table.header[column]"
              />
            </dt>
            <dd><HighlightedText :span="cell" /></dd>
          </div>
        </template>
      </dl>
    </template>
    <p v-if="excerpt.omittedRowCount" class="muted small">
      {{ t.rowsOmitted(excerpt.omittedRowCount) }}
    </p>
  </div>
</template>

<style scoped>
.text {
  font: 1rem / 1.55 var(--font-serif);
}

.code {
  font: var(--font-size-small) / 1.6 var(--font-mono);
  white-space: pre-wrap;
}

.excerpt + .rows {
  margin-top: 8px;
}

.rows :deep(.table :is(th, td)) {
  min-width: 0;
  padding-right: 12px;
  white-space: normal;
}

/* Without a minimum width, a column of Chinese text shrinks to one character. */
.rows :deep(.table td) {
  word-break: keep-all;
}

dl {
  display: flex;
  flex-wrap: wrap;
  align-items: end;
  gap: 6px 18px;
  padding-block: 6px;
  border-top: 1px solid var(--border);
  font-variant-numeric: tabular-nums;
}

dl > div {
  min-width: 0;
}

dt {
  font-size: 0.75rem;
}

dt :deep(mark) {
  color: var(--text);
}
</style>
