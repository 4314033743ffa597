<!-- Displays the passages around `chunk`, and loads more in either direction on demand. -->
<script setup lang="ts">
import { computed, nextTick, shallowRef, useTemplateRef, watch } from "vue";
import type { Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import { getExtension } from "@/features/library/fileTypes";
import { useLibrary, type LibraryFile } from "@/features/library/state";
import AppButton from "@/ui/AppButton.vue";
import LoadState from "@/ui/LoadState.vue";
import { formatUnits } from "./locators";
import { t } from "./messages";
import PassageText from "./PassageText.vue";
import { findQuoteRange } from "./quotes";
import { fetchPassages } from "./requests";
import { scrollToCurrentPassage } from "./scrolling";

type FilePassage = Schemas["Passage"];

const PASSAGE_BATCH_SIZE = 12;
const { file, chunk, page, query, quote } = defineProps<{
  file: LibraryFile;
  chunk?: string;
  /** If set, the view opens at this page instead of at `chunk`. */
  page?: number;
  query?: string;
  /** The text of `chunk` to highlight. */
  quote?: string;
}>();
const library = useLibrary();
const pane = useTemplateRef("pane");
const passages = shallowRef<FilePassage[]>([]);

const tokenizer = useResource(async () => {
  const extension = getExtension(file.filename);
  if (!library.data?.limits.code_extensions.includes(extension)) return undefined;
  const { tokenizeCode } = await import("./rendered/syntax");
  return (code: string) => tokenizeCode(code, extension);
});

const initialPassages = useResource((signal) => {
  const anchor = page ? { page, before: 0 } : { around: chunk, before: 2 };
  const after = chunk ? 4 : PASSAGE_BATCH_SIZE;
  return fetchPassages(file, { ...anchor, after, q: query }, signal);
});
watch(
  () => initialPassages.data,
  async (data) => {
    passages.value = data?.passages ?? [];
    await nextTick();
    scrollToCurrentPassage(pane.value);
  },
);

const first = computed(() => passages.value[0]);
const last = computed(() => passages.value.at(-1));
const findElement = (ordinal: number) =>
  pane.value?.querySelector<HTMLElement>(`[data-ordinal="${ordinal}"]`);
const getTop = (ordinal: number) => findElement(ordinal)?.getBoundingClientRect().top ?? 0;

/** Loads the passages before (`step` -1) or after (1) `edge`, which stays where it is on screen. */
const loadMore = useAction(
  async (edge: FilePassage, step: -1 | 1) => {
    const [before, after] = step < 0 ? [PASSAGE_BATCH_SIZE, 0] : [0, PASSAGE_BATCH_SIZE];
    const request = { around: edge.chunk_id, before, after, q: query };
    return { edge, step, loaded: (await fetchPassages(file, request)).passages };
  },
  {
    async onSuccess({ edge, step, loaded }) {
      const previousTop = getTop(edge.ordinal);
      const byOrdinal = new Map([...loaded, ...passages.value].map((item) => [item.ordinal, item]));
      passages.value = [...byOrdinal.values()].sort((a, b) => a.ordinal - b.ordinal);
      await nextTick();
      pane.value?.scrollBy(0, getTop(edge.ordinal) - previousTop);
      // The button has moved out of view, or is gone.
      findElement(edge.ordinal + step)?.focus({ preventScroll: true });
    },
  },
);

function markQuote(passage: FilePassage): FilePassage {
  const range = quote && passage.chunk_id === chunk && findQuoteRange(passage.content, quote);
  return range ? { ...passage, highlights: [range] } : passage;
}

/** Consecutive passages, grouped by page, slide, sheet, cell or chapter. */
const passageGroups = computed(() => {
  const groups: { name: string; id: string; passages: FilePassage[] }[] = [];
  for (const passage of passages.value) {
    const name = formatUnits(passage.location);
    if (groups.at(-1)?.name !== name) groups.push({ name, id: passage.chunk_id, passages: [] });
    groups.at(-1)?.passages.push(markQuote(passage));
  }
  return groups;
});
</script>

<template>
  <div ref="pane" class="pane" tabindex="0" role="group" :aria-label="file.filename">
    <div class="groups stack">
      <LoadState v-slot="{ data }" :resource="initialPassages">
        <AppButton v-if="first?.ordinal" :busy="loadMore.busy" @click="loadMore.run(first, -1)">
          {{ t.showEarlier }}
        </AppButton>
        <div v-for="group in passageGroups" :key="group.id" class="passage-group card">
          <p v-if="group.name" class="name muted small">{{ group.name }}</p>
          <PassageText
            v-for="passage in group.passages"
            :key="passage.chunk_id"
            tabindex="-1"
            :data-chunk-id="passage.chunk_id"
            :data-ordinal="passage.ordinal"
            :aria-current="passage.chunk_id === chunk ? 'location' : undefined"
            :passage
            :tokenize="tokenizer.data"
          />
        </div>
        <p v-if="!data.chunk_count" class="notice">{{ t.noText }}</p>
        <AppButton
          v-if="last && last.ordinal + 1 < data.chunk_count"
          :busy="loadMore.busy"
          @click="loadMore.run(last, 1)"
        >
          {{ t.showLater }}
        </AppButton>
      </LoadState>
    </div>
  </div>
</template>

<style scoped>
.groups {
  max-width: 820px;
  margin: 0 auto;
  /* `loadMore` keeps the position itself: browsers anchor nothing at the top of a scroll range. */
  overflow-anchor: none;
}

.groups > .button {
  justify-self: center;
}

.passage-group {
  padding: 12px 0;
  overflow: clip;
}

.passage-group > * {
  padding: 8px clamp(14px, 4%, 32px);
}

.name {
  padding-block: 2px 0;
}

.name::first-letter {
  text-transform: uppercase;
}

[aria-current] {
  box-shadow: inset 3px 0 var(--current-edge);
}
</style>
