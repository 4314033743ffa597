<script setup lang="ts">
import { computed, ref, shallowRef, watch } from "vue";
import { buildFileBody } from "@/api/bodies";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useAction } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import FileField from "@/ui/FileField.vue";
import SelectField from "@/ui/SelectField.vue";
import ImportPreview from "../ImportPreview.vue";
import { formatSkippedRows } from "../imports";
import type { Status } from "../words/statuses";
import { wordMessages } from "../words/messages";
import { t } from "./messages";
import { undoImport } from "./undo";

const emit = defineEmits<{ close: []; saved: [] }>();
const file = shallowRef<File>();
const status = ref<Status>("learning");
const result = shallowRef<Schemas["ImportedTerms"]>();

const importTerms = useAction(
  () => {
    const params = { query: { status: status.value } };
    return unwrapData(
      api.POST("/api/v1/vocabulary/import", { params, ...buildFileBody(file.value) }),
    );
  },
  {
    inlineError: true,
    onSuccess(imported) {
      result.value = imported;
      emit("saved");
    },
  },
);

watch(file, () => (importTerms.error = undefined));

const fetchPreview = computed(() => {
  const options = { params: { query: { status: status.value } }, ...buildFileBody(file.value) };
  return (signal: AbortSignal) =>
    unwrapData(api.POST("/api/v1/vocabulary/import/preview", { ...options, signal }));
});

const undo = useAction(undoImport, {
  onSuccess() {
    emit("saved");
    emit("close");
  },
});
</script>

<template>
  <AppDialog
    :title="t.import"
    :text="t.importText"
    :action="result ? undefined : t.importAction"
    :wide="file && !result"
    :busy="importTerms.busy"
    :error="importTerms.error"
    @submit="importTerms.run()"
    @close="emit('close')"
  >
    <template v-if="result">
      <p class="notice success" role="status">
        {{ t.added(result.added) }}
        {{ result.alreadySaved ? t.alreadySaved(result.alreadySaved) : "" }}
      </p>
      <p v-if="result.skipped" class="notice warning">
        {{ t.skipped(result.skipped, formatSkippedRows(result)) }}
      </p>
    </template>
    <template v-else>
      <FileField v-model="file" :label="t.file" />
      <SelectField v-model="status" :label="t.importAs" :options="wordMessages.statuses" />
      <ImportPreview v-if="file && !importTerms.error" v-slot="{ preview }" :fetch-preview>
        <p class="muted small" role="status">{{ t.previewCount(preview.rowCount) }}</p>
      </ImportPreview>
    </template>
    <template v-if="result?.importId" #actions>
      <AppButton :busy="undo.busy" @click="undo.run(result.importId)">{{ t.undo }}</AppButton>
    </template>
  </AppDialog>
</template>
