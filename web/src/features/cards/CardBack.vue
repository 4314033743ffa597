<!-- What follows a card's question or cloze: its answer, passage, note and source. -->
<script setup lang="ts">
import CardSource from "./CardSource.vue";
import type { Card } from "./cards";
import { t } from "./messages";
import QuotedText from "./QuotedText.vue";

defineProps<{ card: Card }>();
</script>

<template>
  <p v-if="card.answer" class="answer" dir="auto">{{ card.answer }}</p>
  <QuotedText v-if="card.text && card.kind !== 'cloze'">{{ card.text }}</QuotedText>
  <p v-if="card.note" dir="auto">
    <span class="muted small">{{ t.note }}</span> {{ card.note }}
  </p>
  <CardSource :card />
</template>

<style scoped>
p {
  white-space: pre-line;
}

.answer {
  font-size: 1.0625rem;
}
</style>
