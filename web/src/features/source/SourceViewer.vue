<!--
  Displays a file at the passage `chunk`. Change its `key` to display another. The slot holds the
  back or close button.
-->
<script setup lang="ts">
import { Download, FileImage, FileX, Hourglass, Link, Pencil, TextAlignStart } from "@lucide/vue";
import { computed, onMounted, ref, useTemplateRef, watch } from "vue";
import { useRouter } from "vue-router";
import { translateError } from "@/api/translation";
import { hasStatus } from "@/api/errors";
import { useResource } from "@/api/requests";
import { ViewerCards } from "@/features/cards";
import { useCollections } from "@/features/collections/state";
import { useFileActions } from "@/features/library/actions";
import { t as libraryMessages } from "@/features/library/messages";
import { isSearchable, isUnfinished, type FileRef } from "@/features/library/state";
import { buildEditRoute, isNote } from "@/features/notes/route";
import AppButton from "@/ui/AppButton.vue";
import { copyToClipboard } from "@/ui/clipboard";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import { uiMessages } from "@/ui/messages";
import FileContent from "./FileContent.vue";
import FileOrigin from "./FileOrigin.vue";
import { formatBreadcrumb } from "./locators";
import { t } from "./messages";
import type { Passage } from "./passages";
import { narrowToQuote, type Citation } from "./quotes";
import { fetchPassages, resolveFile } from "./requests";
import { buildSourceRoute } from "./route";
import { selectOriginalView } from "./views";

const { fileId, chunk, passage, citation, query } = defineProps<{
  fileId: string;
  chunk?: string;
  /** The passage `chunk`, if the caller has it. Passing it saves a request. */
  passage?: Passage;
  /** If set, its quote is highlighted instead of the whole passage. */
  citation?: Citation;
  /** The page or slide to open, instead of that of `chunk`. */
  initialPage?: number;
  query?: string;
}>();
const router = useRouter();
const collections = useCollections();
const { personal: library, findFile } = collections;
const actions = useFileActions();

/** The file version to display and the passage, if that version has it. */
const target = useResource(async (signal) => {
  // A search can return a file before the next library poll lists it as ready.
  if (!isSearchable(findFile(fileId))) await collections.reload();
  const collectionIds = collections.libraries.value.map(({ collectionId }) => collectionId);
  const current = findFile(fileId) ?? (await resolveFile(fileId, collectionIds, signal));
  if (!current && collections.list.error) throw collections.list.error;
  if (current && !findFile(current.id)) await collections.reload();
  if (current?.id !== fileId) return { id: current?.id, passage: undefined };
  return { id: fileId, passage: await fetchPassage(current, signal) };
});
const file = computed(() => findFile(target.data?.id ?? fileId));
const currentPassage = computed(() => {
  const wholePassage = target.data?.passage;
  return wholePassage && citation ? narrowToQuote(wholePassage, citation) : wholePassage;
});
const canEdit = computed(() => !!file.value && collections.canEdit(file.value.collection_id));
const isReplaced = computed(() => file.value && file.value.id !== fileId);
// The version on display may be superseded while the viewer is open.
watch(file, (current, previous) => previous && !current && target.reload());

async function fetchPassage(file: FileRef, signal: AbortSignal): Promise<Passage | undefined> {
  if (passage || !chunk) return passage;
  try {
    const request = { around: chunk, before: 0, after: 0, q: query };
    return (await fetchPassages(file, request, signal)).passages[0];
  } catch (error) {
    if (hasStatus(error, 404, 409)) return undefined;
    throw error;
  }
}

const view = computed(
  () => file.value && library.data && selectOriginalView(file.value, library.data.limits),
);
const isOriginalUnavailable = ref(false);
const isTextMode = ref(false);

/** Copies the passage's own address, which omits the query. */
function copyLink() {
  const { href } = router.resolve(buildSourceRoute(fileId, chunk));
  return copyToClipboard(new URL(href, location.href).href);
}

const viewer = useTemplateRef("viewer");
const heading = useTemplateRef("heading");
onMounted(() => heading.value?.focus({ preventScroll: true }));
</script>

<template>
  <section ref="viewer" class="viewer" :aria-label="t.source">
    <header class="row">
      <slot />
      <div class="grow">
        <h2 ref="heading" tabindex="-1">{{ file?.filename ?? t.source }}</h2>
        <FileOrigin :file-id="file?.id ?? fileId" class="truncate" />
        <p v-if="currentPassage" class="muted small truncate">
          {{ formatBreadcrumb(currentPassage) }}
        </p>
      </div>
      <AppButton
        v-if="view && !isOriginalUnavailable && isSearchable(file)"
        variant="quiet"
        :icon="isTextMode ? FileImage : TextAlignStart"
        :label="isTextMode ? t.showOriginal : t.showText"
        @click="isTextMode = !isTextMode"
      />
      <AppButton
        v-if="file && canEdit && isNote(file)"
        variant="quiet"
        :icon="Pencil"
        :label="libraryMessages.edit"
        :to="buildEditRoute(file)"
      />
      <ViewerCards v-if="viewer && file?.status === 'ready'" :file :viewer />
      <AppButton v-if="file" variant="quiet" :icon="Link" :label="t.copyLink" @click="copyLink" />
      <AppButton
        v-if="file"
        variant="quiet"
        :icon="Download"
        :label="libraryMessages.download"
        @click="actions.download.run(file)"
      />
    </header>
    <div
      v-if="!library.data || !target.data || (!file && (target.loading || target.error))"
      class="pane"
    >
      <LoadState v-if="library.data" :resource="target" />
      <LoadState v-else :resource="library" />
    </div>
    <EmptyState
      v-else-if="!file"
      class="grow"
      :icon="FileX"
      :title="t.deletedTitle"
      :text="t.deletedText"
    />
    <EmptyState
      v-else-if="isUnfinished(file) && !isSearchable(file)"
      class="grow"
      :icon="Hourglass"
      :title="t.unfinishedTitle"
      :text="t.unfinishedText"
    />
    <EmptyState
      v-else-if="file.status === 'failed'"
      class="grow danger"
      :icon="FileX"
      :title="t.failedTitle"
      :text="translateError(file)"
    >
      <AppButton v-if="canEdit" @click="actions.retry.run([file])">{{
        uiMessages.retry
      }}</AppButton>
    </EmptyState>
    <template v-else>
      <p v-if="isReplaced" class="notice">{{ t.replaced }}</p>
      <p v-else-if="chunk && !target.data.passage" class="notice warning">{{ t.rebuilt }}</p>
      <FileContent
        :key="file.id"
        :file
        :view
        :is-text-mode="isTextMode || isOriginalUnavailable"
        :chunk="target.data.passage && chunk"
        :passage="currentPassage"
        :quote="currentPassage && citation?.quote"
        :initial-page
        :query
        @unavailable="isOriginalUnavailable = true"
      />
    </template>
  </section>
</template>

<style scoped>
.viewer {
  --current: color-mix(in srgb, var(--mark) 24%, var(--surface));
  --current-edge: #d99a00;
  display: flex;
  flex-direction: column;
  height: calc(100dvh - var(--tab-bar-height));
  background: var(--surface-sunken);
}

header {
  flex: none;
  gap: 6px;
  min-height: 60px;
  padding: 4px 10px;
  border-bottom: 1px solid var(--border);
  background: var(--surface);
}

h2 {
  font-size: inherit;
}

.viewer :deep(.pane) {
  flex: 1;
  padding: clamp(10px, 3%, 24px);
  overflow: auto;
  outline-offset: -2px;
}

.viewer :deep([aria-current="location"]) {
  background: var(--current);
  scroll-margin-top: 15vh;
}

.viewer :deep(mark) {
  scroll-margin: 30vh 40px;
}

.viewer :deep(:is(.hljs-keyword, .hljs-name, .hljs-selector-tag, .hljs-deletion)) {
  color: var(--danger);
}

.viewer :deep(:is(.hljs-string, .hljs-regexp, .hljs-addition)) {
  color: var(--accent);
}

.viewer :deep(:is(.hljs-title, .hljs-built_in, .hljs-type, .hljs-attr, .hljs-attribute)) {
  color: var(--info);
}

.viewer :deep(:is(.hljs-number, .hljs-literal, .hljs-symbol, .hljs-meta)) {
  color: var(--warning);
}

.viewer :deep(.hljs-comment) {
  color: var(--muted);
}

/* The syntax colors lack contrast on a highlight. */
.viewer :deep(mark span[class]) {
  color: var(--text);
}
</style>
