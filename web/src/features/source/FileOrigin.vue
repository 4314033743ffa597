<!-- Tells files of one name apart: by collection, by directory and then by upload time. -->
<script setup lang="ts">
import { computed } from "vue";
import { getCollectionName } from "@/features/collections/names";
import { useCollections } from "@/features/collections/state";
import { getParentPath } from "@/features/library/paths";
import { formatTime } from "@/ui/format";

const { fileId, collectionId } = defineProps<{
  fileId: string;
  /** Names the collection even before its list of files has `fileId`. */
  collectionId?: string;
}>();
const collections = useCollections();
const origin = computed(() => {
  const file = collections.findFile(fileId);
  const collection = collections.getCollection(file?.collection_id ?? collectionId);
  const collectionName =
    collection && collections.offered.value.length > 1 ? getCollectionName(collection) : "";
  if (!file) return collectionName;
  const files = collections.getLibrary(file.collection_id)?.data?.files ?? [];
  const directory = getParentPath(file.path);
  const isPathShared = files.some(
    ({ id, path, status }) => id !== fileId && path === file.path && status === "ready",
  );
  return [
    collectionName,
    directory && `${directory}/`,
    isPathShared && formatTime(file.uploaded_at),
  ]
    .filter(Boolean)
    .join(" · ");
});
</script>

<template>
  <p v-if="origin" class="muted small">{{ origin }}</p>
</template>
