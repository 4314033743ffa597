<!-- Non-prop attributes are forwarded to the input element. -->
<script setup lang="ts">
import { useId } from "vue";

defineOptions({ inheritAttrs: false });
defineProps<{ label: string; hint?: string; multiline?: boolean }>();
const value = defineModel<string>({ required: true });
const id = useId();
</script>

<template>
  <div class="field stack">
    <label :for="id">{{ label }}</label>
    <component
      :is="multiline ? 'textarea' : 'input'"
      v-bind="$attrs"
      :id
      class="input"
      :value
      :aria-describedby="hint && `${id}-hint`"
      @input="value = $event.target.value"
    />
    <p v-if="hint" :id="`${id}-hint`" class="muted small">{{ hint }}</p>
  </div>
</template>

<style scoped>
.field {
  gap: 5px;
}

label {
  font-weight: 500;
}

textarea {
  resize: vertical;
}
</style>
