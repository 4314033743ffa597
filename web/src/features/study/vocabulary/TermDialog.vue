<!-- Edits `term` or, without one, adds a word. -->
<script setup lang="ts">
import { Trash2 } from "@lucide/vue";
import { ref } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useAction } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import SelectField from "@/ui/SelectField.vue";
import { uiMessages } from "@/ui/messages";
import { requestConfirmation } from "@/ui/confirmation";
import TextField from "@/ui/TextField.vue";
import { buildChapterRoute } from "../books/books";
import { wordMessages } from "../words/messages";
import { t } from "./messages";

const { term } = defineProps<{ term?: Schemas["Term"] }>();
const emit = defineEmits<{ close: []; saved: [] }>();

const { before = "", term: matchedTerm = "", after = "" } = term?.sentence ?? {};
const text = ref("");
const meaning = ref(term?.meaning ?? "");
const sentence = ref(before + matchedTerm + after);
const status = ref(term?.status ?? "learning");
const params = { path: { term_id: term?.id ?? "" } };

function emitSavedAndClose() {
  emit("saved");
  emit("close");
}

/** Returns true if the new term overwrites no meaning, or if the user confirms the overwrite. */
async function confirmReplacement(): Promise<boolean> {
  const [word, newMeaning] = [text.value.trim().replace(/\s+/g, " "), meaning.value.trim()];
  if (!newMeaning) return true;
  const { items } = await unwrapData(
    api.GET("/api/v1/terms", { params: { query: { query: word } } }),
  );
  const oldMeaning = items.find((item) => item.text === word)?.meaning;
  if (!oldMeaning || oldMeaning === newMeaning) return true;
  const title = t.replaceTitle(word);
  return requestConfirmation({
    title,
    text: t.replaceText(oldMeaning),
    action: t.replace,
    danger: true,
  });
}

/** Returns false if the user cancelled. */
async function saveTerm(): Promise<boolean> {
  const body = { status: status.value, meaning: meaning.value, sentence: sentence.value };
  if (term) {
    await api.PATCH("/api/v1/terms/{term_id}", { params, body });
    return true;
  }
  if (!(await confirmReplacement())) return false;
  // For an existing term, an empty field keeps the stored meaning.
  const newTerm = { text: text.value, status: body.status, meaning: body.meaning || undefined };
  await api.POST("/api/v1/terms", { body: newTerm });
  return true;
}

const save = useAction(saveTerm, {
  inlineError: true,
  onSuccess: (isSaved) => isSaved && emitSavedAndClose(),
});

const deleteTerm = useAction(async (word: string) => {
  const confirmation = {
    title: t.deleteTitle(word),
    text: t.deleteText,
    action: uiMessages.delete,
    danger: true,
  };
  if (!(await requestConfirmation(confirmation))) return;
  await api.DELETE("/api/v1/terms/{term_id}", { params });
  emitSavedAndClose();
});
</script>

<template>
  <AppDialog
    :title="term?.text ?? t.add"
    :action="uiMessages.save"
    :busy="save.busy"
    :error="save.error"
    @submit="save.run()"
    @close="emit('close')"
  >
    <TextField
      v-if="!term"
      v-model="text"
      :label="t.word"
      required
      maxlength="200"
      lang="en"
      autocapitalize="none"
    />
    <TextField
      v-model="meaning"
      :label="wordMessages.meaning"
      multiline
      rows="2"
      maxlength="2000"
    />
    <TextField
      v-if="term"
      v-model="sentence"
      :label="t.sentence"
      multiline
      rows="3"
      maxlength="1000"
      lang="en"
    />
    <RouterLink v-if="term?.chapterId" :to="buildChapterRoute(term.chapterId, { at: term.offset })">
      {{ t.showInBook }}
    </RouterLink>
    <SelectField v-model="status" :label="t.status" :options="wordMessages.statuses" />
    <template v-if="term" #actions>
      <AppButton
        class="remove"
        variant="quiet"
        :icon="Trash2"
        :label="uiMessages.delete"
        @click="deleteTerm.run(term.text)"
      />
    </template>
  </AppDialog>
</template>

<style scoped>
.remove {
  order: -1;
  margin-right: auto;
}
</style>
