<!-- The file drop zone and the replacement dialog, which are available on every page. -->
<script setup lang="ts">
import { Upload } from "@lucide/vue";
import { computed, onUnmounted, ref } from "vue";
import { useRouter } from "vue-router";
import { useLibrary } from "@/features/library/state";
import EmptyState from "@/ui/EmptyState.vue";
import { showToast } from "@/ui/toasts";
import { t } from "./messages";
import { listDroppedFiles } from "./selection";
import { useUploads } from "./queues";
import ReplaceDialog from "./ReplaceDialog.vue";

const { getQueue, listQueues, dropTarget } = useUploads();
const personal = useLibrary();
const conflictPrompt = computed(() =>
  listQueues()
    .flatMap(({ status }, key) => (status.conflictPrompt ? { ...status.conflictPrompt, key } : []))
    .at(0),
);
const router = useRouter();
const isDragging = ref(false);
const listenerController = new AbortController();
const { signal } = listenerController;

function handleDrag(event: DragEvent) {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  isDragging.value = true;
}

async function handleDrop(event: DragEvent) {
  isDragging.value = false;
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  const target = dropTarget.value;
  const selectedFiles = await listDroppedFiles(event.dataTransfer);
  if (signal.aborted) return;
  getQueue(target?.library ?? personal).addFiles(selectedFiles, target?.directory);
  // Navigating would close the dialog and discard its input.
  if (document.querySelector("[role=dialog]")) showToast(t.accepted);
  else if (!target) await router.push("/library");
}

addEventListener("dragenter", handleDrag, { signal });
addEventListener("dragover", handleDrag, { signal });
// Registered on the window, since a drop can occur before the overlay is rendered.
addEventListener("drop", handleDrop, { signal });
// No pointer event fires during a drag, so one means that the drag has ended.
addEventListener("pointermove", () => (isDragging.value = false), { signal });
onUnmounted(() => listenerController.abort());
</script>

<template>
  <div v-if="isDragging" class="drop-zone" @dragleave="isDragging = false">
    <EmptyState :icon="Upload" :title="dropTarget ? t.dropHereHint : t.dropHint" />
  </div>
  <ReplaceDialog
    v-if="conflictPrompt"
    :key="conflictPrompt.key"
    :conflicts="conflictPrompt.conflicts"
    :resolve="conflictPrompt.resolve"
  />
</template>

<style scoped>
.drop-zone {
  position: fixed;
  z-index: 55;
  inset: 0;
  display: grid;
  /* An open dialog disables pointer events on the body. */
  pointer-events: auto;
  outline: 2px dashed var(--accent);
  outline-offset: -16px;
  background: color-mix(in srgb, var(--background) 94%, transparent);
}

.drop-zone * {
  pointer-events: none;
}
</style>
