<!-- Previews a pasted or chosen class list, and imports its members. -->
<script setup lang="ts">
import { computed, ref, shallowRef, watch } from "vue";
import { buildFileBody } from "@/api/bodies";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import FileField from "@/ui/FileField.vue";
import TextField from "@/ui/TextField.vue";
import { t } from "./messages";
import RosterPreview from "./RosterPreview.vue";
import { isImportable, type Overrides } from "./preview";

const TYPING_DELAY_MS = 250;

const emit = defineEmits<{ close: []; imported: [links: Schemas["ActivationLink"][]] }>();
const text = ref("");
const file = shallowRef<File>();
// The input that changed last.
const source = shallowRef<File>();
const overrides = shallowRef<Overrides>({});

watch(text, () => (source.value = text.value.trim() ? new File([text.value], "text") : file.value));
watch(file, () => (source.value = file.value));
watch(source, () => (overrides.value = {}));

const preview = useResource(
  async (signal) => {
    if (!source.value) return null;
    if (source.value !== file.value) await new Promise((r) => setTimeout(r, TYPING_DELAY_MS));
    const params = { query: { filename: source.value?.name, ...overrides.value } };
    const options = { params, signal, ...buildFileBody(source.value) };
    return unwrapData(api.POST("/api/v1/roster/preview", options));
  },
  { watch: overrides },
);

const members = computed(() =>
  (preview.error ? [] : (preview.data?.entries ?? []))
    .filter(isImportable)
    .map(({ username, displayName }) => ({ username, displayName })),
);

const importMembers = useAction(
  () => {
    const options = { params: { query: { qrCodes: true } }, body: { members: members.value } };
    return unwrapData(api.POST("/api/v1/roster", options));
  },
  { inlineError: true, onSuccess: ({ items }) => emit("imported", items) },
);
</script>

<template>
  <AppDialog
    wide
    :title="t.importRoster"
    :text="t.importText"
    :action="t.importMembers(members.length)"
    :busy="importMembers.busy || preview.loading"
    :error="preview.error ?? importMembers.error"
    @submit="members.length && importMembers.run()"
    @close="emit('close')"
  >
    <TextField v-model="text" multiline rows="3" :label="t.paste" :hint="t.pasteHint" />
    <FileField v-model="file" :label="t.file" accept=".csv,.tsv,.txt,.xlsx,.xls,.ods" optional />
    <RosterPreview
      v-if="preview.data && !preview.error"
      v-model="overrides"
      :preview="preview.data"
    />
  </AppDialog>
</template>
