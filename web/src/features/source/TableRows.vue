<!-- Renders `table` as a table or, if it has long cells, each row as a list of fields. -->
<script setup lang="ts">
import { computed } from "vue";
import { hasLongCells, type Table } from "./blocks";
import HighlightedText from "./HighlightedText";

const MAX_SHORT_CELL_LENGTH = 16;
const { table } = defineProps<{ table: Table }>();
const hasRowNumbers = computed(() => table.rows.some(({ number }) => number));
</script>

<template>
  <div v-if="hasLongCells(table)" class="stack">
    <div v-for="({ number, cells }, row) in table.rows" :key="row" class="record">
      <span v-if="hasRowNumbers" class="number">{{ number }}</span>
      <dl class="grow">
        <template v-for="(cell, column) in cells" :key="column">
          <template v-if="cell.text">
            <dt class="muted small">{{ table.header[column]?.text }}</dt>
            <dd><HighlightedText :span="cell" /></dd>
          </template>
        </template>
      </dl>
    </div>
  </div>
  <table v-else class="table small">
    <thead v-if="table.header.length">
      <tr>
        <td v-if="hasRowNumbers" />
        <th v-for="(name, column) in table.header" :key="column">
          <HighlightedText :span="name" />
        </th>
      </tr>
    </thead>
    <tbody>
      <tr v-for="({ number, cells }, row) in table.rows" :key="row">
        <td v-if="hasRowNumbers" class="number">{{ number }}</td>
        <td
          v-for="(cell, column) in cells"
          :key="column"
          :class="{ long: cell.text.length > MAX_SHORT_CELL_LENGTH }"
        >
          <HighlightedText :span="cell" />
        </td>
      </tr>
    </tbody>
  </table>
</template>

<style scoped>
.record {
  display: flex;
  align-items: baseline;
  gap: 14px;
}

dl {
  display: grid;
  grid-template-columns: fit-content(25%) minmax(0, 1fr);
  align-items: baseline;
  gap: 2px 14px;
}

.table :is(th, td) {
  padding: 5px 16px 5px 0;
  vertical-align: top;
  white-space: nowrap;
}

.table .long {
  min-width: 14em;
  white-space: normal;
}

th :deep(mark) {
  color: var(--text);
}
</style>
