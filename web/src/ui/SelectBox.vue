<!-- `options` maps each value to its display text. `label` is for screen readers. -->
<script setup lang="ts" generic="T extends string">
import { ChevronDown } from "@lucide/vue";

defineProps<{ label: string; options: Record<T, string> }>();
const value = defineModel<T>({ required: true });
</script>

<template>
  <span class="select">
    <select v-model="value" class="input truncate" :aria-label="label">
      <option v-for="(optionLabel, key) in options" :key :value="key">{{ optionLabel }}</option>
    </select>
    <ChevronDown />
  </span>
</template>

<style scoped>
.select {
  position: relative;
  display: inline-grid;
  align-items: center;
  min-width: 0;
}

select {
  width: 100%;
  padding-right: 32px;
  appearance: none;
  cursor: pointer;
}

.select svg {
  position: absolute;
  right: 10px;
  width: 15px;
  color: var(--muted);
  pointer-events: none;
}
</style>
