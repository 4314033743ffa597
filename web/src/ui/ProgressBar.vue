<script setup lang="ts">
defineProps<{ label: string; /** From 0 to 1. */ value: number }>();
</script>

<template>
  <div
    class="track"
    role="progressbar"
    :aria-label="label"
    :aria-valuenow="Math.round(100 * value)"
  >
    <div :style="{ width: `${100 * value}%` }" />
  </div>
</template>

<style scoped>
.track {
  height: 4px;
  overflow: hidden;
  border-radius: 2px;
  background: var(--border);
}

.track div {
  height: 100%;
  background: var(--tone, var(--accent));
  transition: width 0.3s;
}
</style>
