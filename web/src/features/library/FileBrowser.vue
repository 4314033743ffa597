<!-- Lists the files of `directory`. While a filter is set, those of its subdirectories follow. -->
<script setup lang="ts">
import { FolderOpen, SearchX } from "@lucide/vue";
import { computed, shallowRef } from "vue";
import { useRouter } from "vue-router";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import { language } from "@/ui/i18n";
import SelectBox from "@/ui/SelectBox.vue";
import type { FileActions } from "./actions";
import DirectoryBreadcrumb from "./DirectoryBreadcrumb.vue";
import { createFileEntry, groupByDirectory, type ListEntry } from "./entries";
import FileList from "./FileList.vue";
import { t } from "./messages";
import MoveDialog from "./MoveDialog.vue";
import { isInDirectory } from "./paths";
import { useDirectoryRoute, useQueryParameter } from "./query";
import RenameDialog from "./RenameDialog.vue";
import { isUnfinished, type LibraryFile } from "./state";

const { files, directory } = defineProps<{
  /** Every file of the collection, newest first. */
  files: LibraryFile[];
  directory: string;
  actions: FileActions;
  canEdit: boolean;
}>();
const router = useRouter();
const buildDirectoryRoute = useDirectoryRoute();
const entryToRename = shallowRef<ListEntry>();
const entriesToMove = shallowRef<ListEntry[]>();

const filterText = useQueryParameter<string>("filter", "");
const statusFilter = useQueryParameter("show", "folders", t.statusFilters);
const sortOrder = useQueryParameter("sort", "newest", t.sortOrders);
const isGrouped = computed(() => !filterText.value && statusFilter.value === "folders");

const collator = computed(() => new Intl.Collator(language.value, { numeric: true }));
const SORT_FUNCTIONS: Record<typeof sortOrder.value, (files: LibraryFile[]) => LibraryFile[]> = {
  newest: (files) => files,
  oldest: (files) => files.reverse(),
  name: (files) => files.sort((a, b) => collator.value.compare(a.path, b.path)),
  size: (files) => files.sort((a, b) => b.size_bytes - a.size_bytes),
};
const normalizeText = (text: string) => text.normalize("NFKC").toLowerCase();

const entries = computed(() => {
  const filterTerms = normalizeText(filterText.value).split(" ");
  const filteredFiles = files.filter(
    (file) =>
      isInDirectory(file.path, directory) &&
      ["folders", "all", isUnfinished(file) ? "working" : file.status].includes(
        statusFilter.value,
      ) &&
      filterTerms.every((term) => normalizeText(file.path).includes(term)),
  );
  const sortedFiles = SORT_FUNCTIONS[sortOrder.value](filteredFiles);
  return isGrouped.value
    ? groupByDirectory(sortedFiles, directory)
    : sortedFiles.map(createFileEntry);
});
</script>

<template>
  <div class="filters row wrap">
    <input
      v-model="filterText"
      class="input"
      type="search"
      :placeholder="t.filter"
      :aria-label="t.filter"
    />
    <SelectBox v-model="statusFilter" :label="t.show" :options="t.statusFilters" />
    <SelectBox v-model="sortOrder" :label="t.sort" :options="t.sortOrders" />
  </div>
  <DirectoryBreadcrumb v-if="directory" :directory />
  <FileList
    v-if="entries.length"
    :entries
    :directory
    :actions
    :can-edit
    @rename="entryToRename = $event"
    @move="entriesToMove = $event"
  />
  <EmptyState v-else-if="isGrouped" :icon="FolderOpen" :title="t.emptyFolder" />
  <EmptyState v-else :icon="SearchX" :title="t.noMatch">
    <AppButton @click="router.replace(buildDirectoryRoute(directory))">{{
      t.clearFilter
    }}</AppButton>
  </EmptyState>
  <RenameDialog v-if="entryToRename" :entry="entryToRename" @close="entryToRename = undefined" />
  <MoveDialog v-if="entriesToMove" :entries="entriesToMove" @close="entriesToMove = undefined" />
</template>

<style scoped>
.filters > * {
  flex-grow: 1;
}

.filters > input {
  flex: 100 1 320px;
}
</style>
