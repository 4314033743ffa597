<!-- Offers the kinds of card beside a text selection for which `accepts` returns true. -->
<script setup lang="ts">
import { Highlighter, MessageCircleQuestionMark, TextCursorInput } from "@lucide/vue";
import { onMounted, onScopeDispose, shallowRef } from "vue";
import AppButton from "@/ui/AppButton.vue";
import type { CardKind } from "../cards";
import { t } from "../messages";

const ICONS = {
  highlight: Highlighter,
  question: MessageCircleQuestionMark,
  cloze: TextCursorInput,
};
const KINDS = Object.keys(ICONS) as CardKind[];

const { accepts } = defineProps<{ accepts: (range: Range) => boolean }>();
const emit = defineEmits<{ select: [kind: CardKind, range: Range] }>();
const selected = shallowRef<{ range: Range; style: Record<string, string> }>();
// The toolbar would come under a mouse that is still selecting.
let isDragging = false;

function updateSelection() {
  const selection = getSelection();
  const range = selection?.type === "Range" ? selection.getRangeAt(0).cloneRange() : undefined;
  if (!range || isDragging || !accepts(range)) return (selected.value = undefined);
  const box = [...range.getClientRects()].at(-1) ?? range.getBoundingClientRect();
  selected.value = { range, style: { "--x": `${box.right}px`, "--y": `${box.bottom}px` } };
}

function selectKind(kind: CardKind, range: Range) {
  emit("select", kind, range);
  getSelection()?.removeAllRanges();
}

const controller = new AbortController();
const options = { capture: true, passive: true, signal: controller.signal };
document.addEventListener("mousedown", ({ button }) => (isDragging = button === 0), options);
for (const type of ["mouseup", "dragend"])
  document.addEventListener(type, () => (isDragging = false), options);
for (const type of ["selectionchange", "mouseup", "scroll"])
  document.addEventListener(type, updateSelection, options);
onMounted(updateSelection);
onScopeDispose(() => controller.abort());
</script>

<template>
  <div
    v-if="selected"
    class="selection-toolbar card row"
    role="toolbar"
    :aria-label="t.toolbar"
    :style="selected.style"
    @mousedown.prevent="isDragging = false"
  >
    <AppButton
      v-for="kind in KINDS"
      :key="kind"
      variant="quiet"
      :icon="ICONS[kind]"
      @click="selectKind(kind, selected.range)"
    >
      {{ t.kinds[kind] }}
    </AppButton>
  </div>
</template>

<style scoped>
.selection-toolbar {
  position: fixed;
  z-index: 15;
  top: clamp(8px, var(--y) + 10px, 100dvh - 60px);
  left: clamp(180px, var(--x), 100vw - 180px);
  gap: 0;
  padding: 4px;
  box-shadow: var(--shadow-raised);
  translate: -50%;
  user-select: none;
}

/* The system's own menu and handles are beside the selection. */
@media (max-width: 760px) {
  .selection-toolbar {
    inset: auto auto calc(var(--tab-bar-height) + 60px) 50%;
  }
}
</style>
