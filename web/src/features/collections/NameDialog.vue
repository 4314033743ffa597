<!-- Renames `collection` or, without it, creates one. -->
<script setup lang="ts">
import { ref } from "vue";
import { api, unwrapBody } from "@/api/client";
import { useAction } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import TextField from "@/ui/TextField.vue";
import { t } from "./messages";
import { buildCollectionParams } from "./requests";
import { useCollections, type Collection } from "./state";

const { collection } = defineProps<{ collection?: Collection }>();
const emit = defineEmits<{ close: []; saved: [collection: Collection] }>();
const collections = useCollections();
const name = ref(collection?.name ?? "");

const save = useAction(
  async () => {
    const body = { name: name.value };
    const saved = await unwrapBody(
      collection
        ? api.PATCH("/api/collections/{collection_id}", {
            params: buildCollectionParams(collection),
            body,
          })
        : api.POST("/api/collections", { body }),
    );
    await collections.list.reload();
    return saved;
  },
  { inlineError: true, onSuccess: (saved) => emit("saved", saved) },
);
</script>

<template>
  <AppDialog
    :title="collection ? t.rename : t.create"
    :text="collection ? undefined : t.createText"
    :action="collection ? t.rename : t.confirmCreate"
    :busy="save.busy"
    :error="save.error"
    @submit="save.run()"
    @close="emit('close')"
  >
    <TextField
      v-model="name"
      :label="t.name"
      :placeholder="t.nameExample"
      maxlength="64"
      required
    />
  </AppDialog>
</template>
