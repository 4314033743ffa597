<!-- Displays the turns of a conversation above the field for a follow-up. -->
<script setup lang="ts">
import { ArrowUp, Square } from "@lucide/vue";
import { computed, ref, useTemplateRef, watch } from "vue";
import AppButton from "@/ui/AppButton.vue";
import AnswerTurn from "./AnswerTurn.vue";
import { t } from "./messages";
import { isActive, type Turn } from "./turn";

const { turns } = defineProps<{
  turns: Turn[];
  openCitationId?: string;
  searchDegraded: string[];
}>();
const emit = defineEmits<{ ask: [question: string]; stop: []; repeat: [] }>();
const isAnswering = computed(() => turns.some(isActive));
const inputText = ref("");
const form = useTemplateRef("form");

function submitFollowUp() {
  const question = inputText.value.trim();
  if (!question) return;
  inputText.value = "";
  // Dismisses the on-screen keyboard, which would cover the answer.
  if (matchMedia("(pointer: coarse)").matches) form.value?.querySelector("input")?.blur();
  emit("ask", question);
}

/** The clicked button is removed while the answer loads, so the focus moves to Stop. */
function repeatLastTurn() {
  form.value?.querySelector("button")?.focus({ preventScroll: true });
  emit("repeat");
}

watch(
  () => turns.length,
  (count, previousCount) =>
    count > previousCount && form.value?.scrollIntoView({ block: "nearest" }),
  { flush: "post" },
);
</script>

<template>
  <section class="answer card" :aria-label="t.answer">
    <AnswerTurn
      v-for="(turn, index) in turns"
      :key="index"
      :turn
      :index
      :is-last="index === turns.length - 1"
      :open-citation-id
      :search-degraded
      @repeat="repeatLastTurn"
    />
    <form ref="form" class="row" @submit.prevent="submitFollowUp">
      <input
        v-model="inputText"
        class="grow"
        maxlength="2000"
        enterkeyhint="send"
        :placeholder="t.followUp"
        :aria-label="t.followUp"
      />
      <!-- One element serves both actions, so that it keeps the focus when the answer ends. -->
      <AppButton
        variant="quiet"
        :icon="isAnswering ? Square : ArrowUp"
        @click="isAnswering ? emit('stop') : submitFollowUp()"
      >
        {{ isAnswering ? t.stop : t.send }}
      </AppButton>
    </form>
  </section>
</template>

<style scoped>
.answer {
  border-color: var(--border-strong);
}

.answer > * + * {
  border-top: 1px solid var(--border);
}

form {
  padding: 4px 8px 4px 18px;
  border-radius: 0 0 var(--radius-large) var(--radius-large);
  scroll-margin-bottom: 25vh;
}

form:has(input:focus) {
  outline: 2px solid var(--accent);
  outline-offset: -1px;
}

input {
  align-self: stretch;
  padding: 0;
  border: 0;
  outline: none;
  background: none;
}

/* Below 16 px, iOS zooms the page when a field takes focus. */
@media (max-width: 760px) {
  input {
    font-size: 1rem;
  }
}
</style>
