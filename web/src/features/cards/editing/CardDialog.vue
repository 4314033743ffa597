<!-- Creates `card`, or edits it if it has an id. -->
<script setup lang="ts">
import { Trash2 } from "@lucide/vue";
import { computed, ref } from "vue";
import { createRequestId } from "@/api/bodies";
import { api } from "@/api/client";
import { useAction } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import { requestConfirmation } from "@/ui/confirmation";
import { uiMessages } from "@/ui/messages";
import SelectBox from "@/ui/SelectBox.vue";
import TextField from "@/ui/TextField.vue";
import { showToast } from "@/ui/toasts";
import { createCard, MAX_TEXT_LENGTH, type Card, type NewCard } from "../cards";
import { t } from "../messages";
import QuotedText from "../QuotedText.vue";
import ClozeEditor from "./ClozeEditor.vue";

const { card } = defineProps<{ card: Card | NewCard }>();
const emit = defineEmits<{ saved: []; close: [] }>();

const requestId = createRequestId();
const kind = ref(card.kind);
const gaps = ref(card.gaps ?? []);
const question = ref(card.question ?? "");
const answer = ref(card.answer ?? "");
const note = ref(card.note ?? "");
const kindOptions = computed<Record<string, string>>(() =>
  card.text ? t.kinds : { highlight: t.kinds.highlight, question: t.kinds.question },
);

function closeAfterSave() {
  emit("saved");
  emit("close");
}

const saveCard = useAction(
  async () => {
    if (card.text.length > MAX_TEXT_LENGTH) throw new Error(t.tooLong(MAX_TEXT_LENGTH));
    if (kind.value === "cloze" && !gaps.value.length) throw new Error(t.noGaps);
    const isQuestion = kind.value === "question";
    const body = {
      kind: kind.value,
      gaps: kind.value === "cloze" ? gaps.value : [],
      question: isQuestion ? question.value : "",
      answer: isQuestion ? answer.value : "",
      note: note.value,
    };
    if ("id" in card) {
      await api.PUT("/api/v1/cards/{card_id}", { params: { path: { card_id: card.id } }, body });
    } else {
      await createCard({ ...card, ...body }, requestId);
      showToast(body.kind === "highlight" ? t.savedHighlight : t.savedCards(1));
    }
  },
  { onSuccess: closeAfterSave, inlineError: true },
);

const deleteCard = useAction(async (id: string) => {
  const confirmation = { title: t.deleteTitle, text: t.deleteText, action: uiMessages.delete };
  if (!(await requestConfirmation({ ...confirmation, danger: true }))) return;
  await api.DELETE("/api/v1/cards/{card_id}", { params: { path: { card_id: id } } });
  closeAfterSave();
});
</script>

<template>
  <AppDialog
    :title="('id' in card ? t.editTitles : t.newTitles)[kind]"
    :action="uiMessages.save"
    :busy="saveCard.busy"
    :error="saveCard.error"
    wide
    @submit="saveCard.run()"
    @close="emit('close')"
  >
    <p v-if="!card.text" class="notice">{{ t.erased }}</p>
    <ClozeEditor v-else-if="kind === 'cloze'" v-model="gaps" :text="card.text" />
    <div v-else class="excerpt" :tabindex="card.text.length > 300 ? 0 : undefined">
      <QuotedText>{{ card.text }}</QuotedText>
    </div>
    <template v-if="kind === 'question'">
      <TextField v-model="question" :label="t.question" dir="auto" maxlength="2000" required />
      <TextField
        v-model="answer"
        :label="t.answer"
        :hint="card.text ? t.answerHint : undefined"
        multiline
        dir="auto"
        rows="2"
        maxlength="2000"
      />
    </template>
    <TextField v-model="note" :label="t.note" multiline dir="auto" rows="2" maxlength="2000" />
    <SelectBox v-model="kind" :label="t.kind" :options="kindOptions" />
    <template v-if="'id' in card" #actions>
      <AppButton :icon="Trash2" :busy="deleteCard.busy" @click="deleteCard.run(card.id)">
        {{ uiMessages.delete }}
      </AppButton>
    </template>
  </AppDialog>
</template>

<style scoped>
.excerpt {
  max-height: 30dvh;
  overflow-y: auto;
}
</style>
