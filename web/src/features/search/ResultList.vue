<script setup lang="ts">
import { useTemplateRef, watch } from "vue";
import { findMatchingPage } from "@/features/source/passages";
import { fetchImage } from "@/features/source/requests";
import AppButton from "@/ui/AppButton.vue";
import type { SearchHit } from "./citation";
import { t } from "./messages";
import ResultCard from "./ResultCard.vue";
import { useSearchRoute } from "./route";

const { results, open } = defineProps<{
  results: SearchHit[];
  /** The chunk id of the open passage. */
  open?: string;
  canNarrow: boolean;
  hasMore: boolean;
  busy: boolean;
}>();
const searchRoute = useSearchRoute();
const list = useTemplateRef("list");

/** Loads the PDF page image of `result` into the browser's cache before it is clicked. */
function prefetchPage(result?: SearchHit) {
  if (result?.location.kind !== "pdf_region") return;
  const file = { id: result.file_id, collection_id: result.collection_id };
  fetchImage(file, findMatchingPage(result) ?? 1).catch(() => {});
}
// Delayed: with the server on the same machine, rendering the PDF page would compete with rendering
// the results.
watch(
  () => results[0]?.chunk_id,
  (_chunkId, _previousChunkId, onCleanup) => {
    const timer = setTimeout(() => prefetchPage(results[0]), 150);
    onCleanup(() => clearTimeout(timer));
  },
  { immediate: true },
);

// A button that the next results remove hands the focus to the result at this index.
let focusIndex: number | undefined;
watch(
  () => results,
  () => {
    if (focusIndex !== undefined && document.activeElement === document.body) {
      const card = list.value?.children[Math.min(focusIndex, results.length - 1)];
      card?.querySelector("a")?.focus({ preventScroll: focusIndex > 0 });
    }
    focusIndex = undefined;
  },
  { flush: "post" },
);

function showMore() {
  focusIndex = results.length;
  searchRoute.replace({ more: 1, open, cite: searchRoute.citationId.value });
}

function narrowToFile(file: string) {
  focusIndex = 0;
  searchRoute.push({ file, folder: undefined });
}
</script>

<template>
  <ol ref="list" class="stack" :aria-label="t.results">
    <ResultCard
      v-for="result in results"
      :key="result.chunk_id"
      :result
      :to="searchRoute.build({ open: result.chunk_id })"
      :open="result.chunk_id === open"
      :can-narrow
      @pointerenter="prefetchPage(result)"
      @narrow="narrowToFile(result.file_id)"
    />
  </ol>
  <AppButton v-if="hasMore" class="more" :busy @click="showMore">{{ t.showMore }}</AppButton>
</template>

<style scoped>
/* As a scroll anchor, the button would pull the viewport past the results that it adds. */
.more {
  justify-self: center;
  overflow-anchor: none;
}
</style>
