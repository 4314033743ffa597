<!-- Displays `text` with a toggle for each word. Adjacent hidden words form one gap. -->
<script setup lang="ts">
import { computed } from "vue";
import type { Gap } from "../cards";
import { t } from "../messages";

const { text } = defineProps<{ text: string }>();
const gaps = defineModel<Gap[]>({ required: true });

// A selection can end within a word.
const initialBoundaries = gaps.value.flatMap(({ start, end }) => [start, end]);
const tokens = computed(() => {
  const segments = new Intl.Segmenter(undefined, { granularity: "word" }).segment(text);
  const starts = new Set([...[...segments].map(({ index }) => index), ...initialBoundaries]);
  starts.delete(text.length);
  return [...starts]
    .sort((a, b) => a - b)
    .map((start, index, sorted) => {
      const end = sorted[index + 1] ?? text.length;
      return { start, end, text: text.slice(start, end) };
    });
});
const isHidden = ({ start }: Gap) =>
  gaps.value.some((gap) => gap.start <= start && start < gap.end);
const canToggle = (token: Gap & { text: string }) =>
  isHidden(token) ? !!token.text.trim() : /[\p{L}\p{N}\p{S}]/u.test(token.text);

function toggleToken(toggled: Gap) {
  const result: Gap[] = [];
  for (const token of tokens.value) {
    if (!token.text.trim() || isHidden(token) === (token === toggled)) continue;
    const previous = result.at(-1);
    if (previous && !text.slice(previous.end, token.start).trim()) previous.end = token.end;
    else result.push({ start: token.start, end: token.end });
  }
  gaps.value = result;
}
</script>

<template>
  <div class="editor stack" role="group" :aria-label="t.chooseGaps">
    <p class="muted small">{{ t.chooseGaps }}</p>
    <p class="words" dir="auto">
      <template v-for="token in tokens" :key="token.start">
        <button
          v-if="canToggle(token)"
          type="button"
          :aria-pressed="isHidden(token)"
          @click="toggleToken(token)"
          v-text="token.text"
        />
        <template v-else>{{ token.text }}</template>
      </template>
    </p>
  </div>
</template>

<style scoped>
.editor {
  gap: 4px;
}

.words {
  max-height: 40dvh;
  overflow-y: auto;
  font: 1.125rem / 1.9 var(--font-serif);
  white-space: pre-wrap;
}

button {
  padding: 0 1px;
  border-radius: 4px;
  font: inherit;
  line-height: 1.6;
}

button:hover {
  background: var(--hover);
}

button[aria-pressed="true"] {
  background: var(--accent);
  color: var(--on-accent);
}
</style>
