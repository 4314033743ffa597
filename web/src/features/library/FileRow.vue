<script setup lang="ts">
import {
  BookOpen,
  Download,
  Eye,
  FolderInput,
  Info,
  Pencil,
  RotateCw,
  Search,
  SquarePen,
  Trash2,
} from "@lucide/vue";
import { computed } from "vue";
import { useRouter } from "vue-router";
import { translateError, translateMessage } from "@/api/translation";
import { formatBytes, formatDate, formatTime } from "@/ui/format";
import { buildEditRoute, isNote } from "@/features/notes/route";
import { buildSourceRoute } from "@/features/source/route";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import { uiMessages } from "@/ui/messages";
import ProgressBar from "@/ui/ProgressBar.vue";
import type { FileActions } from "./actions";
import FileIcon from "./FileIcon.vue";
import { t } from "./messages";
import { getParentPath, getRelativePath } from "./paths";
import { isUnfinished, useLibrary, type LibraryFile } from "./state";

const { file, directory, actions, canEdit } = defineProps<{
  file: LibraryFile;
  /** The directory that the list displays. */
  directory: string;
  actions: FileActions;
  canEdit: boolean;
}>();
const emit = defineEmits<{ rename: []; move: [] }>();
const selected = defineModel<boolean>("selected");
const router = useRouter();
const library = useLibrary();

const details = computed(() => {
  const state = file.queue_position
    ? t.queuePosition(file.queue_position)
    : file.status === "ready"
      ? t.passageCount(file.chunk_count)
      : translateMessage(file.stage_message ?? {});
  // The upload time distinguishes files at one path.
  const sharesPath = library.data?.files.some(
    ({ id, path }) => path === file.path && id !== file.id,
  );
  const time = sharesPath && formatTime(file.uploaded_at);
  return [
    getParentPath(getRelativePath(file.path, directory)),
    formatBytes(file.size_bytes),
    state,
    time,
  ]
    .filter(Boolean)
    .join(" · ");
});

const searchInFile = () =>
  router.push({ path: "/search", query: { collection: file.collection_id, file: file.id } });
const menuItems = computed(() => [
  ...(file.status === "ready"
    ? [
        { label: t.preview, icon: Eye, run: () => router.push(buildSourceRoute(file.id)) },
        { label: t.searchIn, icon: Search, run: searchInFile },
        { label: t.read, icon: BookOpen, run: () => actions.read.run(file) },
      ]
    : []),
  { label: t.download, icon: Download, run: () => actions.download.run(file) },
  canEdit &&
    isNote(file) && {
      label: t.edit,
      icon: SquarePen,
      run: () => router.push(buildEditRoute(file)),
    },
  canEdit && { label: t.rename, icon: Pencil, run: () => emit("rename"), hasSeparator: true },
  canEdit && { label: t.move, icon: FolderInput, run: () => emit("move") },
  canEdit && {
    label: uiMessages.delete,
    icon: Trash2,
    run: () => actions.remove.run([file]),
    danger: true,
  },
]);
</script>

<template>
  <li :class="{ selected }">
    <input
      v-if="canEdit"
      v-model="selected"
      type="checkbox"
      :aria-label="t.select(file.filename)"
    />
    <FileIcon class="desktop-only" :name="file.filename" />
    <div class="grow">
      <RouterLink :to="buildSourceRoute(file.id)" :title="file.path">
        {{ file.filename }}
      </RouterLink>
      <p class="details muted small">{{ details }}</p>
      <p v-if="file.error" class="message small danger">{{ translateError(file) }}</p>
      <p v-for="warning in file.warning_messages" :key="warning.text" class="message small">
        <Info />{{ translateMessage(warning) }}
      </p>
    </div>
    <div v-if="isUnfinished(file)" class="stage muted small">
      {{ t.stages[file.stage ?? "waiting"] }}
      <ProgressBar :label="file.filename" :value="file.progress" />
    </div>
    <template v-else-if="file.status === 'failed'">
      <AppButton
        v-if="canEdit"
        variant="quiet"
        :icon="RotateCw"
        :label="uiMessages.retry"
        @click="actions.retry.run([file])"
      />
      <span class="badge danger desktop-only">{{ t.failed }}</span>
    </template>
    <span v-else class="badge success">{{ t.ready }}</span>
    <time class="muted small desktop-only">{{ formatDate(file.uploaded_at) }}</time>
    <ActionMenu :label="t.actions(file.filename)" :items="menuItems" />
  </li>
</template>

<style scoped src="./row.css" />

<style scoped>
.message {
  color: var(--tone, var(--muted));
}

.message svg {
  width: 13px;
  height: 13px;
  margin-right: 5px;
  color: var(--warning);
  vertical-align: -2px;
}

.stage {
  display: grid;
  gap: 4px;
  width: 76px;
}

time {
  width: 104px;
  text-align: end;
}
</style>
