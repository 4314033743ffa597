<script setup lang="ts">
import { splitAtGaps, type Card } from "./cards";
import { t } from "./messages";

defineProps<{ card: Card; isRevealed: boolean }>();
</script>

<template>
  <p dir="auto">
    <template v-for="(part, index) in splitAtGaps(card.text, card.gaps)" :key="index">
      <template v-if="index % 2 === 0">{{ part }}</template>
      <mark v-else-if="isRevealed">{{ part }}</mark>
      <mark v-else role="img" :aria-label="t.gap">[ … ]</mark>
    </template>
  </p>
</template>

<style scoped>
p {
  font-family: var(--font-serif);
  white-space: pre-line;
}

mark[role] {
  white-space: nowrap;
}
</style>
