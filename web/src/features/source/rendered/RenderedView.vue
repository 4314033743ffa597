<!-- Displays a whole Markdown file or notebook, scrolled to `passage`. Load it asynchronously. -->
<script setup lang="ts">
import { nextTick, useTemplateRef, watch, type VNodeChild } from "vue";
import { useResource } from "@/api/requests";
import { useCollections } from "@/features/collections/state";
import { provideLibrary, type LibraryFile } from "@/features/library/state";
import LoadState from "@/ui/LoadState.vue";
import { getLineRange } from "../locators";
import { getContentSpan, listLocators, type Passage } from "../passages";
import { highlightQuote } from "../quotes";
import { fetchNotebook, fetchText } from "../requests";
import { scrollToCurrentPassage } from "../scrolling";
import { listHighlightedTerms } from "../spans";
import "./document.css";
import { formulaStylesLoaded } from "./formulas";
import { renderHtml, type RenderContext } from "./html";
import { convertMarkdown } from "./markdown";
import { renderNotebook } from "./notebook";

const { file, view, passage, quote } = defineProps<{
  file: LibraryFile;
  view: "markdown" | "notebook";
  passage?: Passage;
  /** The text of `passage` to highlight. */
  quote?: string;
}>();
/** `unavailable`: the file is too large or malformed, or could not be fetched. */
const emit = defineEmits<{ unavailable: [] }>();
const pane = useTemplateRef("pane");
// Links and images refer to files of the document's own collection.
const collections = useCollections();
provideLibrary(collections.getLibrary(file.collection_id) ?? collections.personal);

function buildTermPattern(): RegExp | undefined {
  const terms = new Set(passage && listHighlightedTerms(getContentSpan(passage)));
  const alternatives = [...terms]
    .sort((a, b) => b.length - a.length)
    .map((term) =>
      term
        .replace(/[^\p{L}\p{N}\s]/gu, (symbol) => `\\u{${symbol.codePointAt(0)?.toString(16)}}`)
        .replace(/^(?=[a-z\d])/i, "(?<![a-zA-Z\\d])")
        .replace(/(?<=[a-z\d])$/i, "(?![a-zA-Z\\d])"),
    );
  return terms.size ? new RegExp(alternatives.join("|"), "gu") : undefined;
}

function renderSource(source: string): VNodeChild {
  const context: RenderContext = {
    path: file.path,
    termPattern: buildTermPattern(),
    formulas: { macros: {}, count: 0 },
  };
  const locators = listLocators(passage);
  if (view === "notebook") {
    const cells = locators.flatMap(({ cell }) => cell ?? []);
    return renderNotebook(source, cells, context);
  }
  const lineRanges = locators.map(getLineRange).filter((range) => range !== undefined);
  return renderHtml(convertMarkdown(source, lineRanges), context);
}

/** Its data is a functional component, or null if the file is too large. */
const content = useResource(async (signal) => {
  const source = await (view === "notebook" ? fetchNotebook : fetchText)(file, signal);
  if (source === undefined) return null;
  await formulaStylesLoaded;
  const nodes = renderSource(source);
  return () => nodes;
});
watch([() => content.data, () => content.error], async ([data]) => {
  if (!data) return emit("unavailable");
  await nextTick();
  scrollToCurrentPassage(pane.value);
  if (quote && pane.value) highlightQuote(pane.value, quote);
});
</script>

<template>
  <div ref="pane" class="pane" tabindex="0" role="group" :aria-label="file.filename">
    <LoadState v-slot="{ data }" :resource="content">
      <article v-if="data" class="document card"><component :is="data" /></article>
    </LoadState>
  </div>
</template>
