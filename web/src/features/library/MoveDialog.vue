<script setup lang="ts">
import { computed, ref } from "vue";
import { useAction } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import SelectField from "@/ui/SelectField.vue";
import TextField from "@/ui/TextField.vue";
import { showToast } from "@/ui/toasts";
import type { ListEntry } from "./entries";
import { t } from "./messages";
import { applyMoves } from "./moves";
import { getBaseName, getParentPath, isInDirectory, joinPaths } from "./paths";
import { listDirectories, normalizePath } from "./paths";
import { useLibrary } from "./state";

const { entries } = defineProps<{ entries: ListEntry[] }>();
const emit = defineEmits<{ close: [] }>();
const library = useLibrary();
const firstPath = entries[0]?.path ?? "";
// Each option starts with "/", because an object lists integer keys before all others.
const selectedOption = ref(`/${getParentPath(firstPath)}`);
const newDirectoryInput = ref("");

const isInMovedDirectory = (path: string) =>
  entries.some((entry) => !entry.file && isInDirectory(`${path}/`, entry.path));
const options = computed<Record<string, string>>(() => {
  const directories = listDirectories(library.data?.files ?? [])
    .filter((path) => !isInMovedDirectory(path))
    .sort(new Intl.Collator(undefined, { numeric: true }).compare);
  return Object.fromEntries([["/", t.topLevel], ...directories.map((path) => [`/${path}`, path])]);
});

const move = useAction(
  async () => {
    const directory = joinPaths(
      selectedOption.value.slice(1),
      normalizePath(newDirectoryInput.value),
    );
    if (isInMovedDirectory(directory)) throw new Error(t.moveIntoItself);
    await applyMoves(
      library,
      entries.map((entry) => ({ entry, newPath: joinPaths(directory, getBaseName(entry.path)) })),
    );
    showToast(t.moved(directory || t.topLevel));
  },
  { inlineError: true, onSuccess: () => emit("close") },
);
</script>

<template>
  <AppDialog
    :title="entries.length > 1 ? t.moveMany(entries.length) : t.moveOne(getBaseName(firstPath))"
    :action="t.move"
    :busy="move.busy"
    :error="move.error"
    @submit="move.run()"
    @close="emit('close')"
  >
    <SelectField v-model="selectedOption" :label="t.destination" :options />
    <TextField v-model="newDirectoryInput" :label="t.newFolder" maxlength="255" />
  </AppDialog>
</template>
