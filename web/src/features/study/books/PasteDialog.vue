<!-- Adds a chapter to `bookId` or, without it, creates a book. -->
<script setup lang="ts">
import { computed, ref } from "vue";
import { createRequestId } from "@/api/bodies";
import { api, unwrapData } from "@/api/client";
import { useAction } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import TextField from "@/ui/TextField.vue";
import { t } from "./messages";

// A textarea that holds a novel-length text blocks the main thread for seconds.
const MAX_TEXTAREA_LENGTH = 200_000;

const { bookId } = defineProps<{ bookId?: string }>();
const emit = defineEmits<{ close: []; added: [bookId: string] }>();
const title = ref("");
const text = ref("");

// `requestId` changes only with `text`, so that a retry after a lost response is idempotent.
const request = computed(() => ({ text: text.value, requestId: createRequestId() }));
const defaultTitle = computed(() => /\S.{0,59}(?=\s|$)|\S.{0,59}/u.exec(text.value)?.[0] ?? "");

function handleLongPaste(event: ClipboardEvent) {
  const pasted = event.clipboardData?.getData("text") ?? "";
  if (pasted.length <= MAX_TEXTAREA_LENGTH) return;
  event.preventDefault();
  const { value, selectionStart, selectionEnd } = event.target as HTMLTextAreaElement;
  text.value = value.slice(0, selectionStart) + pasted + value.slice(selectionEnd);
}

const submitText = useAction(
  () => {
    const body = { ...request.value, title: title.value.trim() || defaultTitle.value || t.newBook };
    if (!bookId) return unwrapData(api.POST("/api/v1/books", { body }));
    const params = { path: { book_id: bookId } };
    return unwrapData(api.POST("/api/v1/books/{book_id}/chapters", { params, body }));
  },
  {
    inlineError: true,
    onSuccess(response) {
      emit("added", response.bookId);
      emit("close");
    },
  },
);
</script>

<template>
  <AppDialog
    wide
    :title="bookId ? t.addChapter : t.newBook"
    :action="t.add"
    :busy="submitText.busy"
    :error="submitText.error"
    @submit="submitText.run()"
    @close="emit('close')"
  >
    <TextField
      v-if="text.length <= MAX_TEXTAREA_LENGTH"
      v-model="text"
      :label="t.text"
      :hint="t.textHint"
      multiline
      required
      rows="11"
      lang="en"
      spellcheck="false"
      @paste="handleLongPaste"
    />
    <div v-else class="notice row" role="status">
      <p class="grow">
        {{ t.longText(text.length) }} <q lang="en">{{ defaultTitle }}…</q>
      </p>
      <AppButton @click="text = ''">{{ t.clear }}</AppButton>
    </div>
    <TextField
      v-model="title"
      :label="t.title"
      :hint="t.titleHint"
      :placeholder="defaultTitle"
      maxlength="200"
    />
  </AppDialog>
</template>
