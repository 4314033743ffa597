<script setup lang="ts">
import { ref } from "vue";
import { useAction } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import TextField from "@/ui/TextField.vue";
import type { ListEntry } from "./entries";
import { getExtension } from "./fileTypes";
import { t } from "./messages";
import { applyMoves } from "./moves";
import { getBaseName, getParentPath, joinPaths, normalizePath } from "./paths";
import { useLibrary } from "./state";

const { entry } = defineProps<{ entry: ListEntry }>();
const emit = defineEmits<{ close: [] }>();
const library = useLibrary();
const oldName = getBaseName(entry.path);
const nameInput = ref(oldName);

/** A file keeps its extension, unless the typed name ends in another supported one. */
function getNewName(): string {
  const name = normalizePath(nameInput.value);
  if (!name || name.includes("/")) throw new Error(t.invalidName);
  const { extensions = [], code_extensions = [] } = library.data?.limits ?? {};
  const hasExtension =
    name.includes(".") && [...extensions, ...code_extensions].includes(getExtension(name));
  return !entry.file || hasExtension ? name : `${name}.${getExtension(oldName)}`;
}

const rename = useAction(
  () =>
    applyMoves(library, [{ entry, newPath: joinPaths(getParentPath(entry.path), getNewName()) }]),
  { inlineError: true, onSuccess: () => emit("close") },
);
</script>

<template>
  <AppDialog
    :title="t.renameTitle(oldName)"
    :action="t.rename"
    :busy="rename.busy"
    :error="rename.error"
    @submit="rename.run()"
    @close="emit('close')"
  >
    <TextField v-model="nameInput" :label="t.name" maxlength="255" required />
  </AppDialog>
</template>
