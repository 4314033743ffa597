<!-- Saves only on an explicit action. `drafts` holds unsaved meanings, keyed by word family. -->
<script setup lang="ts">
import { Check, Trash2, Undo2, X } from "@lucide/vue";
import { computed, useTemplateRef } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { isAbortError } from "@/api/errors";
import { useChatServer } from "@/features/answer/chatServer";
import AppButton from "@/ui/AppButton.vue";
import { requestConfirmation } from "@/ui/confirmation";
import { uiMessages } from "@/ui/messages";
import { showToast } from "@/ui/toasts";
import { useShortcuts } from "../shortcuts";
import DictionaryEntries from "../words/DictionaryEntries.vue";
import { wordMessages } from "../words/messages";
import SpeakButton from "../words/SpeakButton.vue";
import { STATUSES, STATUS_TONES, type Status } from "../words/statuses";
import { speakText } from "../words/speech";
import LibrarySentences from "./LibrarySentences.vue";
import { t } from "./messages";
import PhraseBoundaryControls from "./PhraseBoundaryControls.vue";
import type { PageWords, Span } from "./pageWords";
import SentenceHelp from "./SentenceHelp.vue";

const { words, span, drafts } = defineProps<{
  words: PageWords;
  span: Span;
  drafts: Map<string, string>;
}>();
const emit = defineEmits<{ select: [span?: Span] }>();
const meaningField = useTemplateRef("meaningField");

const chatServer = useChatServer();

const text = computed(() => words.getText(span));
const family = computed(() => words.getFamily(span));
const mark = computed(() => words.marks.get(family.value));
const deletedTermId = computed(() => words.deletedTermIds.get(family.value));
const meaning = computed({
  get: () => drafts.get(family.value) ?? mark.value?.meaning ?? "",
  set: (value) => drafts.set(family.value, value),
});
const isMeaningChanged = computed(() => meaning.value.trim() !== (mark.value?.meaning ?? ""));
const statusText = computed(() => {
  if (!mark.value) return deletedTermId.value ? t.removed : t.unsaved;
  return isMeaningChanged.value
    ? t.meaningUnsaved
    : t.saved(wordMessages.statuses[mark.value.status]);
});
const enclosingPhrases = computed(() =>
  words.phrases.value.filter(
    ({ first, last }) =>
      first <= span.first && span.last <= last && last - first > span.last - span.first,
  ),
);

// These requests complete even if the panel unmounts, so that the text reflects their result.
async function saveTerm(
  status: Status = mark.value?.status ?? "learning",
  fileSource?: Schemas["InFile"],
) {
  const [pageWords, key] = [words, family.value];
  const source = fileSource ?? {
    chapterId: words.page.chapter.id,
    offset: words.getStartOffset(span.first),
  };
  const body = { text: text.value, status, meaning: drafts.get(key), source };
  meaningField.value?.blur();
  pageWords.setMark(await unwrapData(api.POST("/api/v1/terms", { body })));
  pageWords.deletedTermIds.delete(key);
  if (drafts.get(key) === body.meaning) drafts.delete(key);
  if (fileSource) showToast(t.sentenceSaved);
}

async function selectSentence(file: Schemas["InFile"]) {
  const [termId, query] = [mark.value?.id, family.value];
  if (termId) {
    const { items } = await unwrapData(api.GET("/api/v1/terms", { params: { query: { query } } }));
    const saved = items.find(({ id }) => id === termId)?.sentence;
    const previous = saved ? saved.before + saved.term + saved.after : file.sentence;
    const question = { title: t.replaceSentence, text: previous, action: t.useSentence };
    if (previous !== file.sentence && !(await requestConfirmation(question))) return;
  }
  if (query === family.value) await saveTerm(undefined, file);
}

async function deleteTerm({ id, family }: Schemas["Mark"]) {
  const [pageWords, deletedSpan] = [words, span];
  await api.DELETE("/api/v1/terms/{term_id}", { params: { path: { term_id: id } } });
  pageWords.marks.delete(family);
  // The span may now resolve to another key, such as `leave` after `left` was deleted.
  pageWords.deletedTermIds.set(pageWords.getFamily(deletedSpan), id);
}

async function restoreTerm(termId: string) {
  const [pageWords, key] = [words, family.value];
  const params = { path: { term_id: termId } };
  pageWords.setMark(await unwrapData(api.POST("/api/v1/terms/{term_id}/restore", { params })));
  pageWords.deletedTermIds.delete(key);
}

const reportError = (error: Error) => isAbortError(error) || showToast(error.message, "danger");
const submitTerm = (...args: Parameters<typeof saveTerm>) => saveTerm(...args).catch(reportError);

function saveOnEnter(event: KeyboardEvent) {
  if (event.isComposing) return;
  event.preventDefault();
  submitTerm();
}

useShortcuts({
  ...Object.fromEntries(STATUSES.map((status, index) => [index + 1, () => submitTerm(status)])),
  m: () => meaningField.value?.focus(),
  s: () => speakText(text.value),
});
</script>

<template>
  <header>
    <div class="row">
      <h2 class="grow" lang="en" aria-live="polite">{{ text }}</h2>
      <SpeakButton :text />
      <AppButton variant="quiet" :icon="X" :label="uiMessages.close" @click="emit('select')" />
    </div>
    <PhraseBoundaryControls :words :span @select="emit('select', $event)" />
  </header>
  <div :key="text" class="word-details stack" tabindex="0">
    <p v-if="family !== text.toLowerCase()" class="muted small">{{ t.family(family) }}</p>
    <p v-for="phrase in enclosingPhrases" :key="words.getFamily(phrase)" class="muted small">
      {{ t.partOfPhrase }}
      <button class="badge warning" lang="en" @click="emit('select', phrase)">
        {{ words.getText(phrase) }}
      </button>
    </p>
    <SentenceHelp
      v-if="chatServer"
      :key="span.first"
      :word="text"
      :sentence="words.getSentence(span)"
      :chat-server
      @select="meaning = [meaning.trim(), $event].filter(Boolean).join('\n')"
    />
    <DictionaryEntries :word="text" />
    <LibrarySentences :word="text" @select="selectSentence($event).catch(reportError)" />
  </div>
  <footer class="stack">
    <div class="row">
      <textarea
        ref="meaningField"
        v-model="meaning"
        class="input grow"
        rows="1"
        maxlength="2000"
        enterkeyhint="done"
        :placeholder="wordMessages.meaning"
        :aria-label="wordMessages.meaning"
        @keydown.enter.exact="saveOnEnter"
      />
      <AppButton v-if="isMeaningChanged" variant="primary" @click="submitTerm()">{{
        uiMessages.save
      }}</AppButton>
      <AppButton
        v-else-if="deletedTermId"
        :icon="Undo2"
        @click="restoreTerm(deletedTermId).catch(reportError)"
      >
        {{ t.undoRemove }}
      </AppButton>
      <AppButton
        v-else-if="mark"
        variant="quiet"
        :icon="Trash2"
        :label="t.remove"
        @click="deleteTerm(mark).catch(reportError)"
      />
    </div>
    <div class="statuses row">
      <AppButton
        v-for="status in STATUSES"
        :key="status"
        :class="STATUS_TONES[status]"
        :icon="mark?.status === status ? Check : undefined"
        :aria-pressed="mark?.status === status"
        @click="submitTerm(status)"
      >
        {{ t.saveAs[status] }}
      </AppButton>
    </div>
    <p class="muted small" role="status">
      {{ statusText }}
    </p>
  </footer>
</template>

<style scoped>
header {
  padding: 8px 8px 6px 20px;
  border-bottom: 1px solid var(--border);
}

header > .row {
  gap: 0;
}

h2 {
  font: 560 1.375rem / 1.25 var(--font-serif);
}

.word-details {
  flex: 1 1 50dvh;
  align-content: start;
  gap: 12px;
  min-height: 0;
  padding: 12px 20px 16px;
  overflow-y: auto;
  overscroll-behavior: contain;
  outline-offset: -2px;
}

.badge {
  white-space: normal;
}

footer {
  gap: 8px;
  padding: 12px 20px 8px;
  border-top: 1px solid var(--border);
}

textarea {
  align-content: center;
  max-height: 7em;
  field-sizing: content;
  resize: none;
}

.statuses > .button {
  flex: 1;
}

.statuses > [aria-pressed="true"] {
  border-color: var(--tone, var(--muted));
  background-color: var(--tone-soft, var(--hover));
  color: var(--tone, var(--text));
}

footer p {
  margin-top: -2px;
  text-align: center;
}
</style>
