<!-- Restricts a search to a directory or a file. -->
<script setup lang="ts">
import { computed } from "vue";
import { listDirectories } from "@/features/library/paths";
import { isSearchable, type LibraryFile } from "@/features/library/state";
import SelectBox from "@/ui/SelectBox.vue";
import { t } from "./messages";

const FILE_PREFIX = "file:";
const { files, file, folder } = defineProps<{
  files: LibraryFile[];
  file?: string;
  folder?: string;
}>();
const emit = defineEmits<{ select: [scope: { file?: string; folder?: string }] }>();
const collator = new Intl.Collator(undefined, { numeric: true });

const options = computed(() => {
  const directories = listDirectories(files);
  return Object.fromEntries([
    ["/", t.allFiles],
    ...[...directories, folder ?? ""]
      .filter(Boolean)
      .sort(collator.compare)
      .map((path) => [`/${path}`, `${path}/`]),
    ...(file && !files.some(({ id }) => id === file) ? [[FILE_PREFIX + file, "…"]] : []),
    ...files
      .filter((item) => isSearchable(item) || item.id === file)
      .sort((a, b) => collator.compare(a.path, b.path))
      .map(({ id, path }) => [FILE_PREFIX + id, path]),
  ]) as Record<string, string>;
});

function selectScope(value: string) {
  const isFile = value.startsWith(FILE_PREFIX);
  emit("select", {
    file: isFile ? value.slice(FILE_PREFIX.length) : undefined,
    folder: (!isFile && value.slice(1)) || undefined,
  });
}
</script>

<template>
  <SelectBox
    v-if="Object.keys(options).length > 1"
    :model-value="file ? FILE_PREFIX + file : `/${folder ?? ''}`"
    :label="t.scope"
    :options
    @update:model-value="selectScope"
  />
</template>
