<script setup lang="ts">
import { ArrowRight, Search } from "@lucide/vue";
import { onMounted, onUnmounted, ref, useTemplateRef, watchEffect } from "vue";
import AppButton from "@/ui/AppButton.vue";
import { t } from "./messages";

const { query } = defineProps<{ query: string; busy: boolean }>();
const emit = defineEmits<{ search: [query: string] }>();
const inputText = ref("");
watchEffect(() => (inputText.value = query));

const input = useTemplateRef("input");

function focusOnSlash(event: KeyboardEvent) {
  if (event.key !== "/" || (event.target as Element).closest("input, [role=dialog]")) return;
  event.preventDefault();
  input.value?.focus();
  input.value?.select();
}

function submitQuery() {
  // Dismisses the on-screen keyboard, which would cover the results.
  if (matchMedia("(pointer: coarse)").matches) input.value?.blur();
  emit("search", inputText.value.trim());
}

onMounted(() => {
  if (!query) input.value?.focus();
  addEventListener("keydown", focusOnSlash);
});
onUnmounted(() => removeEventListener("keydown", focusOnSlash));
</script>

<template>
  <form class="card row" role="search" @submit.prevent="submitQuery">
    <Search class="muted" />
    <input
      ref="input"
      v-model="inputText"
      class="grow"
      type="search"
      maxlength="2000"
      :placeholder="t.placeholder"
      :aria-label="t.title"
    />
    <AppButton type="submit" variant="primary" :icon="ArrowRight" :label="t.title" :busy />
  </form>
</template>

<style scoped>
form {
  gap: 10px;
  padding: 7px 7px 7px 16px;
  border-color: var(--border-strong);
}

form:has(input:focus) {
  border-color: var(--accent);
  box-shadow: 0 0 0 3px var(--accent-soft);
}

input {
  align-self: stretch;
  padding: 0;
  border: 0;
  outline: none;
  background: none;
  font-size: 1rem;
}

input::-webkit-search-cancel-button {
  display: none;
}
</style>
