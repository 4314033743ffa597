<script setup lang="ts">
import { computed, ref, shallowRef, watch } from "vue";
import { buildFileBody } from "@/api/bodies";
import { api, unwrapData } from "@/api/client";
import { useAction } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import FileField from "@/ui/FileField.vue";
import TextField from "@/ui/TextField.vue";
import { showToast } from "@/ui/toasts";
import ImportPreview from "../ImportPreview.vue";
import { t } from "./messages";

const PREVIEW_BYTES = 2 ** 20;

const emit = defineEmits<{ close: [] }>();
const file = shallowRef<File>();
const name = ref("");
watch(file, (selectedFile) => (name.value ||= selectedFile?.name.replace(/\.\w+$/, "") ?? ""));

const importDictionary = useAction(
  () => {
    const params = { query: { name: name.value } };
    return unwrapData(api.POST("/api/v1/dictionaries", { params, ...buildFileBody(file.value) }));
  },
  {
    inlineError: true,
    onSuccess({ entryCount }) {
      showToast(t.imported(entryCount));
      emit("close");
    },
  },
);
watch(file, () => (importDictionary.error = undefined));

const fetchPreview = computed(() => {
  const options = buildFileBody(file.value?.slice(0, PREVIEW_BYTES));
  return (signal: AbortSignal) =>
    unwrapData(api.POST("/api/v1/dictionaries/preview", { ...options, signal }));
});
</script>

<template>
  <AppDialog
    :title="t.import"
    :text="t.importText"
    :action="t.importAction"
    :wide="Boolean(file)"
    :busy="importDictionary.busy"
    :error="importDictionary.error"
    @submit="importDictionary.run()"
    @close="emit('close')"
  >
    <FileField v-model="file" :label="t.file" />
    <TextField v-model="name" :label="t.name" required maxlength="200" />
    <ImportPreview v-if="file && !importDictionary.error" :fetch-preview>
      <p class="muted small">{{ t.preview }}</p>
    </ImportPreview>
    <p v-if="importDictionary.busy" class="notice info" role="status">{{ t.importInProgress }}</p>
  </AppDialog>
</template>
