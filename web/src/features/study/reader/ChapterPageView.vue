<!-- One page of a chapter, with the word panel beside it or, on a narrow screen, below it. -->
<script setup lang="ts">
import { computed, onMounted, reactive, ref, shallowRef, useTemplateRef, watchEffect } from "vue";
import type { Schemas } from "@/api/client";
import FrequencyListDialog from "../words/FrequencyListDialog.vue";
import { wordMessages } from "../words/messages";
import { useReadingPosition } from "./readingPosition";
import { useWordSelection } from "./selection";
import { t } from "./messages";
import PageFooter from "./PageFooter.vue";
import ReaderToolbar from "./ReaderToolbar.vue";
import ReaderGuide from "./ReaderGuide.vue";
import { useSourcePage } from "./sourcePage";
import { textSize } from "./textSize";
import { PageRenderer } from "./pageRenderer";
import WordPanel from "./WordPanel.vue";
import { MAX_PHRASE_WORDS, PageWords } from "./pageWords";

const { page, offset } = defineProps<{ page: Schemas["ChapterPage"]; offset?: number }>();
const emit = defineEmits<{ outdated: [] }>();

const article = useTemplateRef("article");
const view = shallowRef<PageRenderer>();
const words = computed(() => new PageWords(page));
const { selectedSpan, selectSpan, listeners } = useWordSelection(words, view);
const drafts = reactive(new Map<string, string>());
const isFrequencyDialogOpen = ref(false);
const hasNoKnownWords = computed(() => !page.marks.some(({ status }) => status === "known"));

const sourcePage = useSourcePage(words, view, selectedSpan);
const positionSync = useReadingPosition(words, view);

onMounted(() => {
  const textView = (view.value = new PageRenderer(article.value as HTMLElement, words.value));
  const hasSavedPosition = page.position > page.start && page.position < words.value.end;
  watchEffect(() => textView.renderStatuses(words.value));
  scrollTo(0, 0);
  if (offset !== undefined) {
    const wordIndex = words.value.findWordIndex(offset);
    textView.scrollToWord(wordIndex, "center");
    if (wordIndex < words.value.count) selectSpan({ first: wordIndex, last: wordIndex });
    // Opening a saved term's sentence neither moves the reading position nor counts words as read.
    return;
  }
  if (hasSavedPosition) textView.scrollToWord(words.value.findWordIndex(page.position), "start");
  positionSync.startTracking(hasSavedPosition ? page.position : page.start);
});
</script>

<template>
  <div class="reader" :class="{ open: selectedSpan }">
    <div class="text-pane">
      <ReaderToolbar :page :source-page @open-frequency-dialog="isFrequencyDialogOpen = true" />
      <div class="column stack">
        <p v-if="hasNoKnownWords" class="notice info">
          {{ t.noKnownWordsHint }}
          <button class="link" @click="isFrequencyDialogOpen = true">
            {{ wordMessages.frequencyListTitle }}
          </button>
        </p>
        <article
          ref="article"
          lang="en"
          :style="{ fontSize: `${textSize / 16}rem` }"
          v-on="listeners"
        />
        <PageFooter :words :before-finish="positionSync.stopTracking" />
      </div>
    </div>
    <aside :aria-label="t.panel">
      <ReaderGuide v-if="!selectedSpan" />
      <WordPanel
        v-else-if="words.canSave(selectedSpan)"
        :words
        :span="selectedSpan"
        :drafts
        @select="selectSpan"
      />
      <p v-else class="padded muted" role="status">{{ t.invalidPhrase(MAX_PHRASE_WORDS) }}</p>
    </aside>
    <FrequencyListDialog
      v-if="isFrequencyDialogOpen"
      @saved="emit('outdated')"
      @close="isFrequencyDialogOpen = false"
    />
  </div>
</template>

<style scoped>
.reader {
  --bar: 56px;
  --line-length: 72;
  --bottom-sheet-height: 0px;
  --new-word: light-dark(#e1ebfa, #22324a);
  --phrase-line: light-dark(#c78a00, #e8bf68);
}

.column {
  max-width: calc(680px + 2 * var(--gutter));
  margin: 0 auto;
  padding: 24px var(--gutter) calc(48px + var(--bottom-sheet-height));
}

.link {
  font-weight: 600;
  text-align: start;
  text-decoration: underline;
  text-underline-offset: 3px;
}

article {
  font-family: var(--font-serif);
  line-height: 1.8;
  -webkit-tap-highlight-color: transparent;
  touch-action: manipulation;
}

/* Only paragraphs near the viewport are laid out. The height of the others is estimated. */
article :deep(p) {
  content-visibility: auto;
  contain-intrinsic-block-size: auto calc((var(--length) / var(--line-length) + 0.5) * 1lh);
  margin-bottom: 0.35em;
}

article :deep(.paragraph-break) {
  margin-bottom: 1em;
}

article :deep(h2) {
  margin-bottom: 0.6em;
  font-size: 1.35em;
  font-weight: 560;
}

article :deep(span) {
  border-radius: 3px;
  cursor: pointer;
}

article,
article :deep(span) {
  scroll-margin: calc(var(--bar) + 8px) 0 calc(var(--bottom-sheet-height) + 24px);
}

.reader :deep(:is(article, .legend) .new) {
  background: var(--new-word);
}

.reader :deep(:is(article, .legend) .learning) {
  background: var(--mark);
}

.reader :deep(:is(article, .legend) .ignored) {
  color: var(--muted);
}

article :deep(::highlight(chosen)) {
  background: var(--accent);
  color: var(--on-accent);
}

article :deep(::highlight(learning-phrase)) {
  text-decoration: underline 3px var(--phrase-line);
  text-underline-offset: 6px;
}

article :deep(::highlight(known-phrase)) {
  text-decoration: underline dotted 2px var(--muted);
  text-underline-offset: 6px;
}

aside {
  position: fixed;
  display: flex;
  flex-direction: column;
  background: var(--surface);
}

@media (max-width: 760px) {
  .reader {
    --line-length: 38;
  }
}

@media (min-width: 1080px) {
  .text-pane {
    margin-right: 360px;
  }

  aside {
    inset: 0 0 0 auto;
    width: 360px;
    border-left: 1px solid var(--border);
  }
}

@media (max-width: 1079px) {
  .open {
    --bottom-sheet-height: max(56dvh - var(--tab-bar-height), 0px);
  }

  aside {
    z-index: 20;
    inset: auto 0 0 var(--sidebar-width);
    max-height: 56dvh;
    padding-bottom: env(safe-area-inset-bottom);
    border-top: 1px solid var(--border);
    border-radius: 18px 18px 0 0;
    box-shadow: 0 -6px 28px light-dark(#00000024, #00000099);
  }

  .reader:not(.open) aside {
    display: none;
  }
}
</style>
