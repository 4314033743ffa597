<!--
  A virtualized list: only visible rows are rendered, so its cost is independent of the file count.
-->
<script setup lang="ts">
import { FolderInput, RotateCw, Trash2 } from "@lucide/vue";
import { useWindowVirtualizer } from "@tanstack/vue-virtual";
import { computed, onMounted, onUnmounted, reactive, ref, useTemplateRef } from "vue";
import AppButton from "@/ui/AppButton.vue";
import { uiMessages } from "@/ui/messages";
import type { FileActions } from "./actions";
import DirectoryRow from "./DirectoryRow.vue";
import { filterFailed, summarizeFiles, type ListEntry } from "./entries";
import FileRow from "./FileRow.vue";
import { t } from "./messages";

const { entries, directory } = defineProps<{
  entries: ListEntry[];
  directory: string;
  actions: FileActions;
  canEdit: boolean;
}>();
const emit = defineEmits<{ rename: [entry: ListEntry]; move: [entries: ListEntry[]] }>();

const selectedKeys = reactive(new Set<string>());
const selectedEntries = computed(() => entries.filter(({ key }) => selectedKeys.has(key)));
const selectedFiles = computed(() => selectedEntries.value.flatMap(({ files }) => files));

function setSelected(subset: ListEntry[], isSelected?: boolean) {
  for (const { key } of subset) selectedKeys[isSelected ? "add" : "delete"](key);
}

const summary = computed(() =>
  selectedFiles.value.length
    ? t.selectedCount(selectedFiles.value.length)
    : summarizeFiles(entries.flatMap(({ files }) => files)),
);

// Panels above the list mount and unmount, which changes the body's height and the list's offset.
const list = useTemplateRef("list");
const listOffset = ref(0);
const observer = new ResizeObserver(() => (listOffset.value = list.value?.offsetTop ?? 0));
onMounted(() => observer.observe(document.body));
onUnmounted(() => observer.disconnect());

const virtualizer = useWindowVirtualizer(
  computed(() => ({
    count: entries.length,
    estimateSize: () => 64,
    getItemKey: (index: number) => entries[index]?.key ?? index,
    overscan: 8,
    scrollMargin: listOffset.value,
  })),
);
const rows = computed(() => virtualizer.value.getVirtualItems());
const listStyle = computed(() => ({
  height: `${virtualizer.value.getTotalSize()}px`,
  paddingTop: `${(rows.value[0]?.start ?? listOffset.value) - listOffset.value}px`,
}));

const getRowProps = (entry: ListEntry) =>
  entry.file ? { file: entry.file, directory } : { entry };

function measureRow(row: unknown) {
  virtualizer.value.measureElement((row as InstanceType<typeof FileRow> | null)?.$el);
}
</script>

<template>
  <section class="files card">
    <header class="row">
      <input
        v-if="canEdit"
        type="checkbox"
        :aria-label="t.selectAll"
        :checked="selectedEntries.length === entries.length"
        :indeterminate="selectedEntries.length > 0 && selectedEntries.length < entries.length"
        @change="setSelected(entries, selectedEntries.length < entries.length)"
      />
      <p class="grow muted small truncate" role="status">{{ summary }}</p>
      <AppButton
        v-if="filterFailed(selectedFiles).length"
        variant="quiet"
        :icon="RotateCw"
        :label="uiMessages.retry"
        @click="actions.retry.run(filterFailed(selectedFiles))"
      />
      <AppButton
        v-if="selectedFiles.length"
        variant="quiet"
        :icon="FolderInput"
        @click="emit('move', selectedEntries)"
      >
        {{ t.move }}
      </AppButton>
      <AppButton
        v-if="selectedFiles.length"
        variant="quiet"
        :icon="Trash2"
        :busy="actions.remove.busy"
        @click="actions.remove.run(selectedFiles)"
      >
        {{ uiMessages.delete }}
      </AppButton>
    </header>
    <ul ref="list" :style="listStyle" :aria-label="t.title">
      <template v-for="{ index, key } in rows" :key="String(key)">
        <component
          :is="entries[index].file ? FileRow : DirectoryRow"
          v-if="entries[index]"
          :ref="measureRow"
          :data-index="index"
          :aria-posinset="index + 1"
          :aria-setsize="entries.length"
          v-bind="getRowProps(entries[index])"
          :actions
          :can-edit
          :selected="selectedKeys.has(entries[index].key)"
          @update:selected="setSelected([entries[index]], $event)"
          @rename="emit('rename', entries[index])"
          @move="emit('move', [entries[index]])"
        />
      </template>
    </ul>
  </section>
</template>

<style scoped>
.files {
  overflow: clip;
}

header {
  position: sticky;
  top: 0;
  gap: 12px;
  height: 48px;
  padding: 0 8px 0 16px;
  background: var(--surface);
  box-shadow: 0 1px var(--border);
}

.files :deep(input) {
  flex: none;
  width: 16px;
  height: 16px;
  margin: 0;
}
</style>
