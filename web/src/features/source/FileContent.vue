<!-- Displays a ready file in its original form, or as text. `isTextMode` selects which. -->
<script setup lang="ts">
import { computed, defineAsyncComponent, ref, watchEffect } from "vue";
import type { LibraryFile } from "@/features/library/state";
import ImageView from "./ImageView.vue";
import { findMatchingPage, listLocators, type Passage } from "./passages";
import TextView from "./TextView.vue";
import type { OriginalView } from "./views";

const RenderedView = defineAsyncComponent({
  loader: () => import("./rendered/RenderedView.vue"),
  onError(_error, _retry, fail) {
    emit("unavailable");
    fail();
  },
});

const { view, passage, initialPage } = defineProps<{
  file: LibraryFile;
  view?: OriginalView;
  isTextMode: boolean;
  chunk?: string;
  passage?: Passage;
  /** The text of `chunk` that an answer cites. */
  quote?: string;
  initialPage?: number;
  query?: string;
}>();
/** `unavailable`: the original form cannot be displayed, although the text can. */
const emit = defineEmits<{ unavailable: [] }>();

const passagePage = computed(() => passage && findMatchingPage(passage));
const page = ref<number>();
watchEffect(() => {
  const hasPages = view === "pdf" || view === "slides";
  page.value = initialPage ?? (hasPages ? (passagePage.value ?? 1) : undefined);
});
</script>

<template>
  <TextView
    v-if="isTextMode || !view"
    :file
    :chunk
    :page="page === (passagePage ?? 1) ? undefined : page"
    :query
    :quote
  />
  <RenderedView
    v-else-if="view === 'markdown' || view === 'notebook'"
    :file
    :view
    :passage
    :quote
    @unavailable="emit('unavailable')"
  />
  <ImageView
    v-else
    v-model:page="page"
    :file
    :is-slides="view === 'slides'"
    :locators="listLocators(passage)"
    @error="view === 'slides' && emit('unavailable')"
  />
</template>
