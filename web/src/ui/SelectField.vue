<!-- A `SelectBox` under a visible label. -->
<script setup lang="ts" generic="T extends string">
import SelectBox from "./SelectBox.vue";

defineProps<{ label: string; options: Record<T, string> }>();
const value = defineModel<T>({ required: true });
</script>

<template>
  <div class="stack">
    <span aria-hidden="true">{{ label }}</span>
    <SelectBox v-model="value" :label :options />
  </div>
</template>

<style scoped>
div {
  gap: 5px;
}

div > span:first-child {
  font-weight: 500;
}
</style>
