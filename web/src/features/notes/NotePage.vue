<!-- Edits the note `file`, or a new one in `folder`. -->
<script setup lang="ts">
import { ref, watch } from "vue";
import { useRouter } from "vue-router";
import { getPersonalCollectionId } from "@/api/knowledgeBase";
import { useResource } from "@/api/requests";
import { useCollections } from "@/features/collections/state";
import LoadState from "@/ui/LoadState.vue";
import NoteEditor from "./NoteEditor.vue";
import { fetchNewestVersion, type NoteVersion } from "./requests";
import { buildEditRoute } from "./route";

const props = defineProps<{ collection?: string; folder?: string; file?: string }>();
const router = useRouter();
const collections = useCollections();

// A save changes `file`, and must not reload the editor.
let savedId: string | undefined;
const loadCount = ref(0);
watch(
  () => `${props.collection} ${props.file}`,
  () => (props.file && props.file === savedId) || loadCount.value++,
);
const note = useResource(
  async () => {
    const [key, collectionId] = [loadCount.value, props.collection ?? getPersonalCollectionId()];
    savedId = undefined;
    const version = props.file ? await fetchNewestVersion(collectionId, props.file) : undefined;
    return { key, collectionId, version };
  },
  { watch: loadCount },
);

function handleSave(collectionId: string, { file }: NoteVersion) {
  savedId = file.id;
  router.replace(buildEditRoute({ id: file.id, collection_id: collectionId }));
  collections.getLibrary(collectionId)?.reload();
}
</script>

<template>
  <div class="note-page stack">
    <LoadState v-slot="{ data }" :resource="note">
      <NoteEditor
        :key="data.key"
        :collection-id="data.collectionId"
        :directory="folder ?? ''"
        :initial-version="data.version"
        @saved="handleSave(data.collectionId, $event)"
      />
    </LoadState>
  </div>
</template>

<style scoped>
.note-page {
  max-width: 1000px;
  margin: 0 auto;
  padding: 16px var(--gutter) 24px;
}
</style>
