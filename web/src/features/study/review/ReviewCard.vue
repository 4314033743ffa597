<script setup lang="ts">
import { onWatcherCleanup, ref, watch } from "vue";
import type { Schemas } from "@/api/client";
import CardBack from "@/features/cards/CardBack.vue";
import ClozeText from "@/features/cards/ClozeText.vue";
import AppButton from "@/ui/AppButton.vue";
import { useShortcuts } from "../shortcuts";
import { formatInterval } from "../time";
import DictionaryEntries from "../words/DictionaryEntries.vue";
import { wordMessages } from "../words/messages";
import SentenceText from "../words/SentenceText.vue";
import SpeakButton from "../words/SpeakButton.vue";
import { speakText } from "../words/speech";
import { t } from "./messages";

const TONES = ["danger", "warning", "success", "info"];
const DOUBLE_TAP_MS = 500;

const { card, busy } = defineProps<{ card: Schemas["Card"]; busy: boolean }>();
const emit = defineEmits<{ grade: [grade: number] }>();
const isRevealed = ref(false);

// Each set of buttons replaces the previous one at the same position, where it would receive the
// second tap of a double tap.
const ignoresClicks = ref(true);
watch(
  isRevealed,
  () => {
    ignoresClicks.value = true;
    const timer = setTimeout(() => (ignoresClicks.value = false), DOUBLE_TAP_MS);
    onWatcherCleanup(() => clearTimeout(timer));
  },
  { immediate: true },
);

const revealAnswer = () => (isRevealed.value = true);
const submitGrade = (grade: number) => isRevealed.value && !busy && emit("grade", grade);

useShortcuts({
  ...Object.fromEntries([1, 2, 3, 4].map((grade) => [grade, () => submitGrade(grade)])),
  " ": revealAnswer,
  Enter: revealAnswer,
  s: () => card.term && speakText(card.term.text),
});
</script>

<template>
  <article class="card" tabindex="0">
    <div v-if="card.passageCard" class="front">
      <ClozeText
        v-if="card.passageCard.kind === 'cloze'"
        class="prompt"
        :card="card.passageCard"
        :is-revealed
      />
      <h2 v-else class="prompt" dir="auto">{{ card.passageCard.question }}</h2>
    </div>
    <div v-else-if="card.term" class="front">
      <div class="row">
        <h2 lang="en">{{ card.term.text }}</h2>
        <SpeakButton :text="card.term.text" />
      </div>
      <SentenceText v-if="card.term.sentence" class="sentence" :sentence="card.term.sentence" />
    </div>
    <div aria-live="polite">
      <div v-if="isRevealed && card.passageCard" class="back stack">
        <CardBack :card="card.passageCard" />
      </div>
      <div v-else-if="isRevealed && card.term" class="back stack">
        <div v-if="card.term.meaning" class="user-meaning">
          <h3 class="muted">{{ wordMessages.meaning }}</h3>
          <p>{{ card.term.meaning }}</p>
        </div>
        <DictionaryEntries :word="card.term.text" />
      </div>
    </div>
  </article>
  <div class="answers">
    <div v-if="isRevealed" class="row" role="group" :aria-label="t.gradePrompt">
      <button
        v-for="(name, index) in t.grades"
        :key="index"
        class="grade"
        :class="TONES[index]"
        :aria-disabled="ignoresClicks"
        @click="ignoresClicks || submitGrade(index + 1)"
      >
        <span
          ><kbd class="desktop-only" aria-hidden="true">{{ index + 1 }}</kbd
          >{{ name }}</span
        >
        <span class="small">{{ formatInterval(card.intervals[index] ?? 0) }}</span>
      </button>
    </div>
    <AppButton
      v-else
      class="reveal"
      variant="primary"
      :aria-disabled="ignoresClicks"
      @click="ignoresClicks || revealAnswer()"
    >
      {{ t.reveal }}<kbd class="desktop-only" aria-hidden="true">{{ t.space }}</kbd>
    </AppButton>
  </div>
</template>

<style scoped>
/* A fixed height keeps the buttons at the same position for every card. */
article {
  display: flex;
  flex-direction: column;
  height: clamp(280px, 100dvh - 250px - var(--tab-bar-height), 520px);
  overflow-y: auto;
}

.front {
  display: grid;
  flex: 1;
  place-content: center;
  justify-items: center;
  grid-template-columns: minmax(0, 1fr);
  gap: 10px;
  padding: 24px 20px;
  text-align: center;
}

h2 {
  min-width: 0;
  font: 560 2rem / 1.2 var(--font-serif);
}

.prompt {
  font-size: 1.375rem;
  line-height: 1.55;
}

.sentence {
  font-size: 1.125rem;
  line-height: 1.65;
}

.back {
  padding: 20px;
  border-top: 1px solid var(--border);
}

h3 {
  font-size: var(--font-size-small);
  font-weight: 500;
}

.user-meaning p {
  font-size: 1.1875rem;
  font-weight: 500;
  white-space: pre-line;
}

.grade {
  display: grid;
  flex: 1;
  place-content: center;
  height: 58px;
  border-radius: 12px;
  background: var(--tone-soft);
  color: var(--tone);
}

.answers {
  touch-action: manipulation;
}

.grade:hover {
  box-shadow: inset 0 0 0 1px var(--tone);
}

.grade > :first-child {
  font-weight: 600;
}

.answers > .reveal {
  width: 100%;
  height: 58px;
  border-radius: 12px;
}

kbd {
  margin-right: 7px;
  padding: 0 5px;
  border: 1px solid;
  border-radius: 5px;
  font: 0.6875rem var(--font-sans);
  vertical-align: 1px;
}
</style>
