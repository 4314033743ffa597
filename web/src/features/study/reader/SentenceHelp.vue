<!-- Asks the chat model about `word` in `sentence`. Nothing is sent until a button is pressed. -->
<script setup lang="ts">
import { PencilLine } from "@lucide/vue";
import { onScopeDispose, ref } from "vue";
import { api, unwrapData } from "@/api/client";
import { useAction } from "@/api/requests";
import { describeRecipient, type ChatServer } from "@/features/answer/chatServer";
import AppButton from "@/ui/AppButton.vue";
import { language } from "@/ui/i18n";
import { t } from "./messages";

const { word, sentence } = defineProps<{
  word: string;
  sentence: string;
  chatServer: ChatServer;
}>();
const emit = defineEmits<{ select: [meaning: string] }>();
const meaning = ref("");
const translation = ref("");

const controller = new AbortController();
onScopeDispose(() => controller.abort());

async function fetchExplanation(fields: { word?: string; language: "zh" | "en" }) {
  const options = { body: { sentence, ...fields }, signal: controller.signal };
  return (await unwrapData(api.POST("/api/v1/explanations", options))).text;
}

const explainWord = useAction(async () => {
  meaning.value = await fetchExplanation({ word, language: language.value });
});
const translateSentence = useAction(async () => {
  translation.value = await fetchExplanation({ language: "zh" });
});
</script>

<template>
  <section class="stack">
    <div class="stack" aria-live="polite">
      <div v-if="meaning" class="row">
        <div class="grow">
          <h3 class="muted">{{ t.meaningInSentence }}</h3>
          <p>{{ meaning }}</p>
        </div>
        <AppButton
          variant="quiet"
          :icon="PencilLine"
          :label="t.useMeaning"
          @click="emit('select', meaning)"
        />
      </div>
      <div v-if="translation">
        <h3 class="muted">{{ t.translation }}</h3>
        <p lang="zh-CN">{{ translation }}</p>
      </div>
    </div>
    <div v-if="!meaning || !translation" class="row wrap">
      <AppButton
        v-if="!meaning"
        :busy="explainWord.busy"
        @click="explainWord.busy || explainWord.run()"
      >
        {{ t.meaningInSentence }}
      </AppButton>
      <AppButton
        v-if="!translation"
        :busy="translateSentence.busy"
        @click="translateSentence.busy || translateSentence.run()"
      >
        {{ t.translateSentence }}
      </AppButton>
    </div>
    <p class="muted small">{{ describeRecipient(t.sentSentence, chatServer) }}</p>
  </section>
</template>

<style scoped>
section {
  --gap: 8px;
  padding-bottom: 12px;
  border-bottom: 1px solid var(--border);
}

[aria-live]:not(:has(*)) {
  position: absolute;
}

h3 {
  font-size: var(--font-size-small);
  font-weight: 500;
}

[aria-live] p {
  white-space: pre-line;
}
</style>
