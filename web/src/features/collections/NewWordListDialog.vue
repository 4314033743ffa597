<script setup lang="ts">
import { computed, ref, shallowRef } from "vue";
import { buildFileBody } from "@/api/bodies";
import { api } from "@/api/client";
import { useAction } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import FileField from "@/ui/FileField.vue";
import TextField from "@/ui/TextField.vue";
import { t } from "./messages";
import { buildCollectionParams } from "./requests";
import type { Collection } from "./state";

const MAX_NAME_LENGTH = 64;
const { collection } = defineProps<{ collection: Collection }>();
const emit = defineEmits<{ close: [] }>();
const file = shallowRef<File>();
const name = ref("");
const defaultName = computed(
  () => file.value?.name.replace(/\.\w+$/, "").slice(0, MAX_NAME_LENGTH) ?? "",
);

const create = useAction(
  () => {
    const query = { name: name.value.trim() || defaultName.value };
    const options = {
      params: { ...buildCollectionParams(collection), query },
      ...buildFileBody(file.value),
    };
    return api.POST("/api/collections/{collection_id}/word-lists", options);
  },
  { inlineError: true, onSuccess: () => emit("close") },
);
</script>

<template>
  <AppDialog
    :title="t.addList"
    :text="t.addListText"
    :action="t.handOut"
    :busy="create.busy"
    :error="create.error"
    @submit="create.run()"
    @close="emit('close')"
  >
    <FileField v-model="file" :label="t.file" />
    <TextField
      v-model="name"
      :label="t.name"
      :placeholder="defaultName"
      :maxlength="MAX_NAME_LENGTH"
    />
  </AppDialog>
</template>
