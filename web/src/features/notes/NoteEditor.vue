<script setup lang="ts">
import { ArrowLeft, Eye, Pencil } from "@lucide/vue";
import { computed, defineAsyncComponent, onMounted, onUnmounted, ref, useTemplateRef } from "vue";
import { onBeforeRouteLeave, useRouter } from "vue-router";
import { session } from "@/api/session";
import { getExtension } from "@/features/library/fileTypes";
import { getBaseName, getParentPath } from "@/features/library/paths";
import { buildLibraryRoute } from "@/features/library/route";
import AppButton from "@/ui/AppButton.vue";
import { requestConfirmation } from "@/ui/confirmation";
import { uiMessages } from "@/ui/messages";
import TextField from "@/ui/TextField.vue";
import { useTitle } from "@/ui/title";
import ConflictPanel from "./ConflictPanel.vue";
import { useNoteEditor } from "./editor";
import { t } from "./messages";
import type { NoteVersion } from "./requests";

const NotePreview = defineAsyncComponent(() => import("./NotePreview.vue"));

const { collectionId, directory, initialVersion } = defineProps<{
  collectionId: string;
  directory: string;
  initialVersion?: NoteVersion;
}>();
const emit = defineEmits<{ saved: [version: NoteVersion] }>();
const router = useRouter();
const { draft, conflict, isDirty, defaultName, path, save, resetDraft } = useNoteEditor(
  collectionId,
  directory,
  initialVersion,
  (version) => emit("saved", version),
);
const title = computed(() => (draft.base ? getBaseName(path.value) : t.newNote));
useTitle(() => title.value);
const isPreview = ref(false);
const status = computed(() => (isDirty.value ? t.unsaved : draft.base && t.saved));

const saveDraft = () => save.busy || (draft.base && !isDirty.value) || save.run("normal");
const goBack = () =>
  history.state.back
    ? router.back()
    : router.push(buildLibraryRoute(collectionId, getParentPath(path.value)));

async function confirmDiscard(): Promise<boolean> {
  const confirmation = { title: t.discardTitle, text: t.discardText, action: t.discard };
  return !isDirty.value || requestConfirmation({ ...confirmation, danger: true });
}

onBeforeRouteLeave(async () => {
  if (!session.value) return true;
  const isConfirmed = await confirmDiscard();
  if (isConfirmed) resetDraft();
  return isConfirmed;
});

function saveOnShortcut(event: KeyboardEvent) {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  saveDraft();
}

const listenerController = new AbortController();
const { signal } = listenerController;
addEventListener("keydown", saveOnShortcut, { signal });
addEventListener("beforeunload", (event) => isDirty.value && event.preventDefault(), { signal });
onUnmounted(() => listenerController.abort());

const textarea = useTemplateRef("textarea");
onMounted(() => {
  textarea.value?.setSelectionRange(0, 0);
  textarea.value?.focus({ preventScroll: true });
});
</script>

<template>
  <header class="row">
    <AppButton variant="quiet" :icon="ArrowLeft" :label="t.back" @click="goBack" />
    <div class="grow">
      <h1>{{ title }}</h1>
      <p class="muted small" role="status">
        {{ [getParentPath(path), status].filter(Boolean).join(" · ") || t.hint }}
      </p>
    </div>
    <AppButton
      v-if="getExtension(path) === 'md'"
      variant="quiet"
      :icon="isPreview ? Pencil : Eye"
      :label="isPreview ? t.write : t.preview"
      @click="isPreview = !isPreview"
    />
    <AppButton variant="primary" :busy="save.busy" @click="saveDraft">
      {{ uiMessages.save }}
    </AppButton>
  </header>
  <p v-if="save.error" class="notice danger" role="alert">{{ save.error.message }}</p>
  <ConflictPanel
    v-if="conflict"
    :conflict
    :text="draft.text"
    @overwrite="save.busy || save.run('overwrite')"
    @copy="save.busy || save.run('copy')"
    @discard="async () => (await confirmDiscard()) && resetDraft(conflict?.current)"
  />
  <TextField
    v-if="!draft.base"
    v-model="draft.name"
    :label="t.name"
    :placeholder="defaultName"
    maxlength="250"
  />
  <NotePreview v-if="isPreview" :collection-id :path :text="draft.text" />
  <textarea
    v-show="!isPreview"
    ref="textarea"
    v-model="draft.text"
    class="input"
    :aria-label="t.text"
    :placeholder="t.placeholder"
  />
</template>

<style scoped>
h1 {
  font-size: 1.25rem;
  overflow-wrap: anywhere;
}

textarea {
  height: max(280px, 100dvh - 260px);
  padding: 14px 16px;
  font: 1rem / 1.6 var(--font-mono);
  resize: vertical;
}
</style>
