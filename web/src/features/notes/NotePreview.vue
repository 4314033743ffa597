<!-- Renders the Markdown `text` of the note at `path`. Load it asynchronously. -->
<script setup lang="ts">
import { useCollections } from "@/features/collections/state";
import { provideLibrary } from "@/features/library/state";
import "@/features/source/rendered/document.css";
import { renderHtml } from "@/features/source/rendered/html";
import { convertMarkdown } from "@/features/source/rendered/markdown";

const { collectionId, path, text } = defineProps<{
  collectionId: string;
  path: string;
  text: string;
}>();
const collections = useCollections();
provideLibrary(collections.getLibrary(collectionId) ?? collections.personal);

const renderContent = () =>
  renderHtml(convertMarkdown(text), { path, formulas: { macros: {}, count: 0 } });
</script>

<template>
  <div>
    <article class="document card"><component :is="renderContent" /></article>
  </div>
</template>
