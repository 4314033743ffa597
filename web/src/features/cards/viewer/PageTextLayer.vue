<!-- Covers a PDF page's image with its words, transparent and selectable. Key it by `page`. -->
<script setup lang="ts">
import { computed, onMounted, onScopeDispose, shallowRef, useTemplateRef } from "vue";
import { unwrapBody, type Schemas } from "@/api/client";
import { getKnowledgeBaseApi } from "@/api/knowledgeBase";
import { useResource } from "@/api/requests";
import type { LibraryFile } from "@/features/library/state";

type Word = Schemas["PageWord"];

// Words are laid out at this size and then scaled, so a browser's minimum font size has no effect.
const FONT_SIZE_PX = 24;
const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff00-\uffef]/u;

const { file, page } = defineProps<{ file: LibraryFile; page: number }>();
const layer = useTemplateRef("layer");

const pageText = useResource((signal) => {
  const params = { path: { file_id: file.id, page } };
  const api = getKnowledgeBaseApi(file.collection_id);
  return unwrapBody(api.GET("/files/{file_id}/pages/{page}/text", { params, signal }));
});

/** Returns the text of `word`. Its line break is kept only at the end of a paragraph. */
function joinLine({ text, bbox }: Word, next?: Word): string {
  if (!next || !text.endsWith("\n")) return text;
  const [, top = 0, , bottom = 0] = bbox;
  const [, nextTop = 0] = next.bbox;
  const line = text.trimEnd();
  if (/\p{L}-$/u.test(line) && /^\p{Ll}/u.test(next.text)) return line.slice(0, -1);
  if (nextTop - bottom > 0.7 * (bottom - top)) return text;
  return UNSPACED_SCRIPT.test(line.slice(-1)) ? line : `${line} `;
}

const spans = computed(() => {
  const context = document.createElement("canvas").getContext("2d");
  if (!context) return [];
  context.font = `${FONT_SIZE_PX}px serif`;
  return (pageText.data?.words ?? []).map((word, index, words) => {
    const [left = 0, top = 0, right = 0, bottom = 0] = word.bbox;
    const textWidth = context.measureText(word.text.trim()).width || FONT_SIZE_PX;
    const style = {
      left: `${100 * left}%`,
      top: `${100 * top}%`,
      "--x-scale": (right - left) / textWidth,
      "--y-scale": (bottom - top) / FONT_SIZE_PX,
    };
    return { text: joinLine(word, words[index + 1]), style };
  });
});

const size = shallowRef({ width: 0, height: 0 });
const observer = new ResizeObserver(([entry]) => entry && (size.value = entry.contentRect));
onMounted(() => layer.value && observer.observe(layer.value));
onScopeDispose(() => observer.disconnect());
</script>

<template>
  <div
    ref="layer"
    class="text-layer"
    :data-page="page"
    :data-word-count="pageText.data?.words.length"
    :style="{ '--width': size.width, '--height': size.height, fontSize: `${FONT_SIZE_PX}px` }"
  >
    <span v-for="({ text, style }, index) in spans" :key="index" :style v-text="text" />
  </div>
</template>

<style scoped>
/* If the layer were selectable, a drag between two words would select to the page's start. */
.text-layer {
  position: absolute;
  inset: 0;
  overflow: clip;
  color: transparent;
  font-family: serif;
  line-height: 1;
  forced-color-adjust: none;
  text-size-adjust: none;
  user-select: none;
}

span {
  position: absolute;
  scale: calc(var(--width) * var(--x-scale)) calc(var(--height) * var(--y-scale));
  transform-origin: 0 0;
  white-space: pre;
  cursor: text;
  user-select: text;
}

span::selection {
  background: #3b82f650;
  color: transparent;
}
</style>
