<script setup lang="ts">
const { accept = ".csv,.tsv,.txt,.md" } = defineProps<{
  label: string;
  accept?: string;
  optional?: boolean;
}>();
const file = defineModel<File>();
</script>

<template>
  <label class="stack">
    {{ label }}
    <input
      class="input"
      type="file"
      :accept
      :required="!optional"
      @change="file = ($event.target as HTMLInputElement).files?.[0]"
    />
  </label>
</template>

<style scoped>
label {
  gap: 5px;
  font-weight: 500;
}

input {
  padding: 6px;
  font-weight: 400;
}

::file-selector-button {
  margin-right: 10px;
  padding: 5px 12px;
  border: 0;
  border-radius: 6px;
  background: var(--accent-soft);
  color: var(--accent);
  font: inherit;
  font-weight: 500;
  cursor: pointer;
}
</style>
