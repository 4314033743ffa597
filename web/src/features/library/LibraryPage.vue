<!-- Displays the files of the provided library. The slot precedes them. -->
<script setup lang="ts">
import { FolderOpen, FolderPlus, Plus, RefreshCw, SquarePen, Upload } from "@lucide/vue";
import { computed, watchEffect } from "vue";
import CollectionLinks from "@/features/collections/CollectionLinks.vue";
import { useCollections } from "@/features/collections/state";
import { buildNewNoteRoute } from "@/features/notes/route";
import { useUploadQueue, useUploads } from "@/features/uploads/queues";
import { openFilePicker, type SelectedFile } from "@/features/uploads/selection";
import UploadPanel from "@/features/uploads/UploadPanel.vue";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import { formatBytes } from "@/ui/format";
import LoadState from "@/ui/LoadState.vue";
import type { MenuItem } from "@/ui/menu";
import PageLayout from "@/ui/PageLayout.vue";
import ProgressBar from "@/ui/ProgressBar.vue";
import { useFileActions } from "./actions";
import FileBrowser from "./FileBrowser.vue";
import { t } from "./messages";
import { useQueryParameter } from "./query";
import { hasPendingJobs, useLibrary } from "./state";

const { heading, menuItems = [] } = defineProps<{
  /** Undefined for the personal collection. */
  heading?: { title: string; text: string };
  /** The commands for the collection as a whole. */
  menuItems?: (MenuItem | false)[];
}>();
const collections = useCollections();
const library = useLibrary();
const uploads = useUploadQueue();
const actions = useFileActions();
library.reload();

const directory = useQueryParameter<string>("folder", "");
const canEdit = computed(() => collections.canEdit(library.collectionId));
const newNoteRoute = computed(() => buildNewNoteRoute(library.collectionId, directory.value));

const { dropTarget } = useUploads();
watchEffect((onCleanup) => {
  const target = canEdit.value ? { library, directory: directory.value } : undefined;
  dropTarget.value = target;
  // The next page may have set its own target already.
  onCleanup(() => dropTarget.value === target && (dropTarget.value = undefined));
});

const quota = computed(() => {
  if (!library.data?.file_count) return undefined;
  const { max_user_files, max_user_bytes } = library.data.limits;
  const states = collections.ownedStates.value;
  const fileCount = states.reduce((sum, state) => sum + state.file_count, 0);
  const usedBytes = states.reduce((sum, state) => sum + state.used_bytes, 0);
  return {
    text: t.quota(fileCount, max_user_files, formatBytes(usedBytes), formatBytes(max_user_bytes)),
    usedFraction: Math.max(fileCount / max_user_files, usedBytes / max_user_bytes),
  };
});

// The server rejects a rebuild while files are being processed.
const isBusy = computed(
  () => !!uploads.status.pendingSelectionCount || (!!library.data && hasPendingJobs(library.data)),
);

const canAdd = computed(() => canEdit.value && !!quota.value);
const allMenuItems = computed(() =>
  [
    canAdd.value && { label: t.addFolder, icon: FolderPlus, run: addDirectory },
    canAdd.value &&
      !isBusy.value && {
        label: t.rebuild,
        icon: RefreshCw,
        run: () => actions.rebuild.run(library),
      },
    ...menuItems,
  ].filter(Boolean),
);

const uploadFiles = (files: SelectedFile[]) => uploads.addFiles(files, directory.value);
const addFiles = () => openFilePicker({}, uploadFiles);
const addDirectory = () => openFilePicker({ webkitdirectory: true }, uploadFiles);
</script>

<template>
  <PageLayout :title="heading?.title ?? t.title" :text="heading?.text ?? quota?.text">
    <template v-if="allMenuItems.length" #actions>
      <template v-if="canAdd">
        <AppButton :icon="SquarePen" :to="newNoteRoute">{{ t.newNote }}</AppButton>
        <AppButton class="desktop-only" :icon="FolderPlus" @click="addDirectory">{{
          t.addFolder
        }}</AppButton>
        <AppButton variant="primary" :icon="Plus" @click="addFiles">{{ t.addFiles }}</AppButton>
      </template>
      <ActionMenu :label="heading ? t.collectionActions : t.libraryActions" :items="allMenuItems" />
    </template>
    <slot />
    <CollectionLinks v-if="!heading" />
    <UploadPanel />
    <LoadState v-slot="{ data }" :resource="library">
      <EmptyState v-if="!quota && !canEdit" class="card" :icon="FolderOpen" :title="t.noFiles" />
      <EmptyState
        v-else-if="!quota"
        v-show="!uploads.status.pendingSelectionCount"
        class="onboarding"
        :icon="Upload"
        :title="heading ? t.noFiles : t.emptyTitle"
        :text="heading ? t.sharedEmptyText : t.emptyText"
      >
        <AppButton variant="primary" :icon="Plus" @click="addFiles">{{ t.addFiles }}</AppButton>
        <AppButton :icon="FolderPlus" @click="addDirectory">{{ t.addFolder }}</AppButton>
        <AppButton :icon="SquarePen" :to="newNoteRoute">{{ t.newNote }}</AppButton>
      </EmptyState>
      <template v-else>
        <p v-if="!heading && quota.usedFraction >= 0.9" class="notice warning">
          {{ t.nearlyFull }}
        </p>
        <div v-if="data.rebuilding" class="notice success stack">
          {{ t.rebuilding }}
          <ProgressBar :label="t.rebuild" :value="data.progress" />
        </div>
        <p v-else-if="data.pending_image_count" class="notice" role="status">
          {{ t.pendingImages(data.pending_image_count) }}
        </p>
        <FileBrowser :files="data.files" :directory :actions :can-edit />
      </template>
    </LoadState>
  </PageLayout>
</template>

<style scoped>
.onboarding {
  min-height: 56vh;
  border: 1.5px dashed var(--border-strong);
  border-radius: 20px;
}

.notice {
  gap: 8px;
}
</style>
