<!-- Makes a card of an answer, or of a selection in `body`, which has the sentences of `turn`. -->
<script setup lang="ts">
import { Highlighter } from "@lucide/vue";
import { computed, shallowRef, watchEffect } from "vue";
import { formatAnswerText } from "@/features/answer/citations";
import type { Sentence } from "@/features/answer/requests";
import type { Turn } from "@/features/answer/turn";
import AppButton from "@/ui/AppButton.vue";
import { MAX_TEXT_LENGTH, type CardKind, type NewCard } from "./cards";
import CardDialog from "./editing/CardDialog.vue";
import { t } from "./messages";
import { readExcerpt } from "./selection/excerpts";
import SelectionToolbar from "./selection/SelectionToolbar.vue";

const { turn, body } = defineProps<{ turn: Turn; body: HTMLElement }>();
const newCard = shallowRef<NewCard>();

const getFileId = (sentence?: Sentence) => sentence?.citations[0]?.file_id;

/**
 * Returns the first run of `indexes` whose sentences cite one file. A card is erased with its file,
 * so it must not quote a second one.
 */
function selectCitedRun(indexes: number[]): number[] {
  const fileIds = indexes.map((index) => getFileId(turn.sentences[index]));
  const start = fileIds.findIndex(Boolean);
  if (start < 0) return [];
  const end = fileIds.findIndex((fileId, index) => index > start && fileId !== fileIds[start]);
  return indexes.slice(start, end < 0 ? undefined : end);
}

function buildSource(sentenceIndex = 0): NewCard["source"] | undefined {
  const citation = turn.sentences[sentenceIndex]?.citations[0];
  const quote = [...(citation?.quote ?? "").replaceAll("\0", " ")].slice(0, MAX_TEXT_LENGTH);
  return (
    citation && { fileId: citation.file_id, chunkId: citation.chunk_id, quote: quote.join("") }
  );
}

const listElements = () => [...body.querySelectorAll(".sentence")];
const listSelectedIndexes = (range: Range) =>
  selectCitedRun(
    listElements().flatMap((element, index) =>
      range.intersectsNode(element) && readExcerpt(element, range, "highlight") ? index : [],
    ),
  );

function openSelection(kind: CardKind, range: Range) {
  const indexes = listSelectedIndexes(range);
  const elements = listElements();
  const [first, last] = [elements[indexes[0] ?? -1], elements[indexes.at(-1) ?? -1]];
  if (!first || !last) return;
  if (range.comparePoint(first, 0) === 0) range.setStartBefore(first);
  if (range.comparePoint(last, last.childNodes.length) === 0) range.setEndAfter(last);
  const excerpt = readExcerpt(first === last ? first : body, range, kind);
  const source = buildSource(indexes[0]);
  if (excerpt && source)
    newCard.value = { kind, text: excerpt.anchor.quote, gaps: excerpt.gaps, source };
}

const wholeAnswerCard = computed<NewCard | undefined>(() => {
  const indexes = selectCitedRun([...turn.sentences.keys()]);
  const source = indexes.length ? buildSource(indexes[0]) : undefined;
  const sentences = turn.sentences.filter((_, index) => indexes.includes(index));
  const text = formatAnswerText({ ...turn, sentences });
  return source && { kind: "question", question: turn.question, text, source };
});

// A sentence is a link, which the end of a selecting drag would follow.
watchEffect((onCleanup) => {
  const element = body;
  function preventNavigation(event: MouseEvent) {
    const selection = getSelection();
    if (event.detail && selection?.type === "Range" && element.contains(selection.anchorNode))
      event.preventDefault();
  }
  element.addEventListener("click", preventNavigation, true);
  onCleanup(() => element.removeEventListener("click", preventNavigation, true));
});
</script>

<template>
  <span>
    <AppButton
      v-if="wholeAnswerCard"
      variant="quiet"
      :icon="Highlighter"
      :label="t.makeCard"
      @click="newCard = wholeAnswerCard"
    />
    <SelectionToolbar
      :accepts="(range) => listSelectedIndexes(range).length > 0"
      @select="openSelection"
    />
    <CardDialog v-if="newCard" :card="newCard" @close="newCard = undefined" />
  </span>
</template>

<style scoped>
span > .button {
  margin-block: -8px -12px;
}

span {
  display: contents;
}
</style>
