<!-- `rows` are strings of 0 and 1, where 1 is a dark module. -->
<script setup lang="ts">
import { computed } from "vue";

const { rows } = defineProps<{ rows: string[] }>();
const path = computed(() =>
  rows
    .flatMap((row, y) =>
      [...row.matchAll(/1+/g)].map((run) => `M${run.index} ${y + 0.5}h${run[0].length}`),
    )
    .join(""),
);
</script>

<template>
  <svg :viewBox="`-4 -4 ${rows.length + 8} ${rows.length + 8}`" shape-rendering="crispEdges">
    <path :d="path" stroke="black" />
  </svg>
</template>

<style scoped>
svg {
  flex: none;
  width: 30mm;
}
</style>
