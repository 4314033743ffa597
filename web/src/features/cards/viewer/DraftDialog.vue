<!-- Requests draft cards for a section of `file`, and saves those that the user keeps. -->
<script setup lang="ts">
import { Sparkles } from "@lucide/vue";
import { computed, onScopeDispose, ref, watch } from "vue";
import { createRequestId } from "@/api/bodies";
import { api, unwrapBody, unwrapData, type Schemas } from "@/api/client";
import { getKnowledgeBaseApi } from "@/api/knowledgeBase";
import { useAction, useResource } from "@/api/requests";
import { describeRecipient, type ChatServer } from "@/features/answer/chatServer";
import type { LibraryFile } from "@/features/library/state";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import SelectBox from "@/ui/SelectBox.vue";
import TextField from "@/ui/TextField.vue";
import { showToast } from "@/ui/toasts";
import { createCard } from "../cards";
import { t } from "../messages";
import QuotedText from "../QuotedText.vue";

interface Draft {
  original: Schemas["CardDraft"];
  requestId: string;
  question: string;
  answer: string;
  isIncluded: boolean;
}

const MAX_SECTION_LEVEL = 3;

const { file, page } = defineProps<{
  file: LibraryFile;
  /** The page on display. */
  page?: number;
  chatServer: ChatServer;
}>();
const emit = defineEmits<{ saved: []; close: [] }>();

const outline = useResource((signal) => {
  const options = { params: { path: { file_id: file.id } }, signal };
  const knowledgeBase = getKnowledgeBaseApi(file.collection_id);
  return unwrapBody(knowledgeBase.GET("/files/{file_id}/outline", options));
});
/** "page", "file", or a section's id. */
const part = ref(page ? "page" : "file");
const partOptions = computed<Record<string, string>>(() => ({
  ...(page && { page: t.page(page) }),
  file: t.wholeFile,
  ...Object.fromEntries(
    (outline.data?.sections ?? [])
      .filter(({ level }) => level <= MAX_SECTION_LEVEL)
      .map(({ id, title, level }) => [id, "\u2003".repeat(level) + title]),
  ),
}));

const drafts = ref<Draft[]>([]);
const includedDrafts = computed(() => drafts.value.filter(({ isIncluded }) => isIncluded));
const lastResponse = ref<Schemas["CardDrafts"]>();
let controller = new AbortController();
onScopeDispose(() => controller.abort());
watch(part, () => {
  controller.abort();
  controller = new AbortController();
  lastResponse.value = undefined;
});

const requestDrafts = useAction(
  async () => {
    const body = {
      fileId: file.id,
      page: part.value === "page" ? page : undefined,
      section: ["page", "file"].includes(part.value) ? undefined : part.value,
      offset: lastResponse.value?.nextOffset ?? 0,
    };
    const { signal } = controller;
    lastResponse.value = await unwrapData(api.POST("/api/v1/card-drafts", { body, signal }));
    for (const original of lastResponse.value.items) {
      const { question, answer } = original;
      if (drafts.value.some((draft) => draft.original.question === question)) continue;
      const requestId = createRequestId();
      drafts.value.push({ original, requestId, question, answer, isIncluded: true });
    }
  },
  { inlineError: true },
);

const saveDrafts = useAction(
  async () => {
    const count = includedDrafts.value.length;
    try {
      for (const draft of includedDrafts.value) {
        const { answer, source } = draft.original;
        // The model's answer is the file's content, and is erased with it. An edited one is not.
        const isEdited = draft.answer.trim() !== answer;
        const fields = isEdited ? { text: source.quote, answer: draft.answer } : { text: answer };
        const card = { kind: "question", question: draft.question, source, ...fields } as const;
        await createCard(card, draft.requestId);
        drafts.value = drafts.value.filter((other) => other !== draft);
      }
    } finally {
      emit("saved");
    }
    showToast(t.savedCards(count));
  },
  { onSuccess: () => emit("close"), inlineError: true },
);
</script>

<template>
  <AppDialog
    :title="t.draftTitle"
    :text="t.draftText"
    :action="includedDrafts.length ? t.addDrafts(includedDrafts.length) : undefined"
    :busy="saveDrafts.busy"
    :error="saveDrafts.error ?? requestDrafts.error"
    wide
    @submit="includedDrafts.length && saveDrafts.run()"
    @close="emit('close')"
  >
    <SelectBox v-model="part" :label="t.section" :options="partOptions" />
    <p class="muted small">{{ describeRecipient(t.sentSection, chatServer) }}</p>
    <ul v-if="drafts.length" class="stack">
      <li v-for="(draft, index) in drafts" :key="draft.requestId" class="card stack">
        <label class="row">
          <input v-model="draft.isIncluded" type="checkbox" />{{ t.includeDraft(index + 1) }}
        </label>
        <TextField
          v-model="draft.question"
          :label="t.question"
          :required="draft.isIncluded"
          multiline
          dir="auto"
          rows="1"
          maxlength="2000"
        />
        <TextField
          v-model="draft.answer"
          :label="t.answer"
          multiline
          dir="auto"
          rows="1"
          maxlength="2000"
        />
        <QuotedText>{{ draft.original.source.quote }}</QuotedText>
      </li>
    </ul>
    <p class="muted small" role="status">
      <template v-if="requestDrafts.busy">{{ t.drafting }}</template>
      <template v-else-if="lastResponse">
        {{ lastResponse.items.length ? "" : t.noDrafts }}
        {{ lastResponse.rejectedCount ? t.rejected(lastResponse.rejectedCount) : "" }}
      </template>
    </p>
    <AppButton
      :variant="drafts.length ? 'plain' : 'primary'"
      :icon="Sparkles"
      :busy="requestDrafts.busy"
      @click="requestDrafts.busy || requestDrafts.run()"
    >
      {{ lastResponse?.nextOffset ? t.draftMore : t.draft }}
    </AppButton>
  </AppDialog>
</template>

<style scoped>
li {
  gap: 8px;
  padding: 12px 16px;
}

li :deep(textarea) {
  field-sizing: content;
  resize: none;
}

[role="status"]:empty {
  position: absolute;
}
</style>
