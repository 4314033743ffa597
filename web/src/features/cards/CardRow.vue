<script setup lang="ts">
import { Pencil } from "@lucide/vue";
import { computed } from "vue";
import { formatInterval, getSecondsUntil } from "@/features/study/time";
import AppButton from "@/ui/AppButton.vue";
import CardBack from "./CardBack.vue";
import type { Card } from "./cards";
import ClozeText from "./ClozeText.vue";
import { t } from "./messages";

const TONES = { highlight: "warning", question: "info", cloze: "success" };

const { card } = defineProps<{ card: Card }>();
defineEmits<{ edit: [] }>();

const dueText = computed(() => {
  if (!card.dueAt) return card.kind === "highlight" ? "" : t.needsAnswer;
  const seconds = getSecondsUntil(card.dueAt);
  return seconds > 0 ? t.dueIn(formatInterval(seconds)) : t.dueNow;
});
</script>

<template>
  <li class="stack">
    <div class="row">
      <span class="badge" :class="TONES[card.kind]">{{ t.kinds[card.kind] }}</span>
      <span class="grow muted small">{{ dueText }}</span>
      <AppButton variant="quiet" :icon="Pencil" :label="t.edit" @click="$emit('edit')" />
    </div>
    <ClozeText v-if="card.kind === 'cloze'" class="prompt" :card is-revealed />
    <p v-else-if="card.question" class="prompt question" dir="auto">{{ card.question }}</p>
    <CardBack :card />
  </li>
</template>

<style scoped>
li {
  gap: 6px;
  padding: 8px 16px 12px;
}

li + li {
  border-top: 1px solid var(--border);
}

li > .row {
  margin: 0 -8px -4px 0;
}

.prompt {
  font-size: 1.0625rem;
}

.question {
  font-weight: 560;
}
</style>
