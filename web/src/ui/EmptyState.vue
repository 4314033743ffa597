<!-- The slot holds the call-to-action buttons. -->
<script setup lang="ts">
import type { Component } from "vue";

defineProps<{ icon: Component; title: string; text?: string }>();
</script>

<template>
  <div class="empty">
    <span class="icon-tile"><component :is="icon" /></span>
    <h2>{{ title }}</h2>
    <p v-if="text" class="muted">{{ text }}</p>
    <div v-if="$slots.default" class="row wrap"><slot /></div>
  </div>
</template>

<style scoped>
.empty {
  display: grid;
  grid-template-columns: minmax(0, 440px);
  place-content: center;
  justify-items: center;
  gap: 8px;
  padding: 56px 20px;
  text-align: center;
}

.icon-tile {
  display: grid;
  place-items: center;
  width: 52px;
  height: 52px;
  margin-bottom: 8px;
  border-radius: 16px;
  background: var(--tone-soft, var(--accent-soft));
  color: var(--tone, var(--accent));
}

.icon-tile svg {
  width: 24px;
  height: 24px;
}

h2 {
  max-width: 100%;
  font: 560 1.3125rem / 1.3 var(--font-serif);
}

p {
  text-wrap: pretty;
}

.row {
  justify-content: center;
  margin-top: 12px;
}
</style>
