<!-- Shows the version that was stored while `text` was edited, and the ways to resolve that. -->
<script setup lang="ts">
import { computed } from "vue";
import AppButton from "@/ui/AppButton.vue";
import { formatTime } from "@/ui/format";
import type { Conflict } from "./editor";
import { t } from "./messages";

const { conflict, text } = defineProps<{ conflict: Conflict; text: string }>();
const emit = defineEmits<{ overwrite: []; copy: []; discard: [] }>();

const lines = computed(() => {
  const ownLines = new Set(text.split("\n"));
  const currentLines = conflict.current?.text.split("\n") ?? [];
  return currentLines.map((line) => ({ text: `${line}\n`, isMissing: !ownLines.has(line) }));
});
</script>

<template>
  <section class="card padded stack" :aria-label="t.conflict">
    <p class="notice warning" role="alert">
      {{
        conflict.current
          ? t.changedElsewhere(formatTime(conflict.current.file.uploaded_at))
          : t.deletedElsewhere
      }}
    </p>
    <template v-if="conflict.current">
      <pre tabindex="0" role="group" :aria-label="t.otherVersion"><component
        :is="line.isMissing ? 'mark' : 'span'"
        v-for="(line, index) in lines"
        :key="index"
      >{{ line.text }}</component></pre>
      <div class="row wrap">
        <AppButton variant="primary" @click="emit('copy')">{{ t.keepBoth }}</AppButton>
        <AppButton @click="emit('overwrite')">{{ t.overwrite }}</AppButton>
        <AppButton @click="emit('discard')">{{ t.useOther }}</AppButton>
      </div>
    </template>
    <div v-else class="row">
      <AppButton variant="primary" @click="emit('overwrite')">{{ t.saveAgain }}</AppButton>
    </div>
  </section>
</template>

<style scoped>
section {
  --gap: 12px;
}

pre {
  max-height: 32vh;
  padding: 10px 12px;
  overflow-y: auto;
  border-radius: var(--radius);
  background: var(--surface-sunken);
  white-space: pre-wrap;
}
</style>
