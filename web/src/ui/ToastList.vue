<script setup lang="ts">
import { Check, CircleAlert } from "@lucide/vue";
import { toasts } from "./toasts";
</script>

<template>
  <div class="toasts" role="status" aria-live="polite">
    <p v-for="{ id, text, tone } in toasts" :key="id" class="card row" :class="tone">
      <component :is="tone === 'success' ? Check : CircleAlert" />
      <span class="grow">{{ text }}</span>
    </p>
  </div>
</template>

<style scoped>
.toasts {
  position: fixed;
  z-index: 60;
  inset: auto 16px calc(var(--tab-bar-height) + 20px);
  display: grid;
  justify-items: center;
  gap: 8px;
  pointer-events: none;
}

p {
  max-width: min(480px, 100vw - 32px);
  padding: 10px 16px;
  box-shadow: var(--shadow-raised);
  animation: fade-in 0.15s;
}

svg {
  color: var(--tone);
}
</style>
