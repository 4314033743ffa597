<script setup lang="ts">
import type { Schemas } from "@/api/client";

defineProps<{ sentence: Schemas["Sentence"] }>();
</script>

<template>
  <p lang="en">
    <span>{{ sentence.before }}</span>
    <mark v-if="sentence.term">{{ sentence.term }}</mark>
    <span>{{ sentence.after }}</span>
  </p>
</template>

<style scoped>
p {
  font-family: var(--font-serif);
}
</style>
