<script setup lang="ts">
import { computed } from "vue";
import { parseBlocks } from "./blocks";
import HighlightedText from "./HighlightedText";
import type { Passage } from "./passages";
import type { SyntaxToken } from "./spans";
import TableRows from "./TableRows.vue";

const { passage, tokenize } = defineProps<{
  passage: Passage;
  /** Set for a source file. */
  tokenize?: (code: string) => SyntaxToken[];
}>();
const blocks = computed(() => parseBlocks(passage, tokenize?.(passage.content)));
</script>

<template>
  <div class="passage stack" :class="{ code: tokenize || passage.role === 'code' }">
    <template v-for="(block, index) in blocks" :key="index">
      <div v-if="'rows' in block" class="rows" tabindex="0">
        <TableRows :table="block" />
      </div>
      <div v-else>
        <p v-for="(line, lineIndex) in block.lines" :key="lineIndex" :class="line.style">
          <span v-if="block.lines.some(({ number }) => number)" class="number">{{
            line.number
          }}</span>
          <span class="grow"><HighlightedText :span="line" /></span>
        </p>
      </div>
    </template>
  </div>
</template>

<style scoped>
.passage {
  gap: 8px;
}

p {
  display: flex;
  align-items: baseline;
  gap: 14px;
  padding: 3px 0;
  font: 1rem / 1.6 var(--font-serif);
  white-space: pre-wrap;
}

.code p {
  padding: 0;
  font: var(--font-size-small) / 1.6 var(--font-mono);
}

.heading {
  font-size: 1.125rem;
  font-weight: 600;
}

.context {
  color: var(--muted);
  font: var(--font-size-small) / 1.6 var(--font-sans);
}

.passage :deep(.number) {
  flex: none;
  width: 44px;
  min-width: max-content;
  color: var(--muted);
  font-family: var(--font-sans);
  font-size: 0.75rem;
  font-weight: 400;
  font-variant-numeric: tabular-nums;
  text-align: end;
  user-select: none;
}

.rows {
  overflow-x: auto;
}
</style>
