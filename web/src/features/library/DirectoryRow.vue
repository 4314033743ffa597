<script setup lang="ts">
import { Folder, FolderInput, Pencil, Search, Trash2 } from "@lucide/vue";
import { computed } from "vue";
import { useRouter } from "vue-router";
import ActionMenu from "@/ui/ActionMenu.vue";
import { formatBytes } from "@/ui/format";
import { uiMessages } from "@/ui/messages";
import type { FileActions } from "./actions";
import { summarizeFiles, type ListEntry } from "./entries";
import { t } from "./messages";
import { getBaseName } from "./paths";
import { useDirectoryRoute } from "./query";
import { useLibrary } from "./state";

const { entry, actions, canEdit } = defineProps<{
  entry: ListEntry;
  actions: FileActions;
  canEdit: boolean;
}>();
const emit = defineEmits<{ rename: []; move: [] }>();
const selected = defineModel<boolean>("selected");
const router = useRouter();
const library = useLibrary();
const buildDirectoryRoute = useDirectoryRoute();
const name = computed(() => getBaseName(entry.path));
const sizeBytes = computed(() => entry.files.reduce((sum, file) => sum + file.size_bytes, 0));

const searchInDirectory = () =>
  router.push({ path: "/search", query: { collection: library.collectionId, folder: entry.path } });
const menuItems = computed(() => [
  { label: t.searchInFolder, icon: Search, run: searchInDirectory },
  canEdit && { label: t.rename, icon: Pencil, run: () => emit("rename"), hasSeparator: true },
  canEdit && { label: t.move, icon: FolderInput, run: () => emit("move") },
  canEdit && {
    label: uiMessages.delete,
    icon: Trash2,
    run: () => actions.remove.run(entry.files),
    danger: true,
  },
]);
</script>

<template>
  <li :class="{ selected }">
    <input v-if="canEdit" v-model="selected" type="checkbox" :aria-label="t.select(name)" />
    <span class="directory-icon"><Folder /></span>
    <div class="grow">
      <RouterLink :to="buildDirectoryRoute(entry.path)" :aria-current="undefined">{{
        name
      }}</RouterLink>
      <p class="muted small">{{ summarizeFiles(entry.files) }} · {{ formatBytes(sizeBytes) }}</p>
    </div>
    <ActionMenu :label="t.actions(name)" :items="menuItems" />
  </li>
</template>

<style scoped src="./row.css" />

<style scoped>
.directory-icon {
  display: grid;
  flex: none;
  place-items: center;
  width: 34px;
  height: 34px;
  border-radius: 9px;
  background: var(--accent-soft);
  color: var(--accent);
}
</style>
