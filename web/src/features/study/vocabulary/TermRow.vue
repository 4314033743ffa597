<script setup lang="ts">
import { computed } from "vue";
import type { Schemas } from "@/api/client";
import { formatInterval, getSecondsUntil } from "../time";
import { wordMessages } from "../words/messages";
import SentenceText from "../words/SentenceText.vue";
import { STATUS_TONES } from "../words/statuses";
import { t } from "./messages";

const { term } = defineProps<{ term: Schemas["Term"] }>();
defineEmits<{ edit: [] }>();

const dueText = computed(() => {
  if (!term.dueAt) return "";
  const seconds = getSecondsUntil(term.dueAt);
  return seconds > 0 ? t.dueIn(formatInterval(seconds)) : t.dueNow;
});
</script>

<template>
  <li class="row">
    <div class="grow">
      <p class="truncate">
        <button lang="en" @click="$emit('edit')">{{ term.text }}</button>
        {{ term.meaning }}
      </p>
      <SentenceText v-if="term.sentence" class="muted" :sentence="term.sentence" />
    </div>
    <span class="muted small desktop-only">{{ dueText }}</span>
    <span class="badge" :class="STATUS_TONES[term.status]">{{
      wordMessages.statuses[term.status]
    }}</span>
  </li>
</template>

<style scoped>
li {
  position: relative;
  gap: 12px;
  padding: 10px 16px;
}

li + li {
  border-top: 1px solid var(--border);
}

li:hover {
  background: var(--background);
}

button {
  margin-right: 8px;
  font: 560 1.0625rem / 1.5 var(--font-serif);
  outline: none;
}

/* Stretches the button over the whole row. */
button::after {
  position: absolute;
  inset: 0;
  content: "";
}

button:focus-visible::after {
  border-radius: var(--radius-large);
  outline: 2px solid var(--accent);
  outline-offset: -2px;
}

li :deep(mark) {
  color: var(--text);
}
</style>
