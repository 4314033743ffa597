<script setup lang="ts">
import { Trash2, Undo2, Upload } from "@lucide/vue";
import { ref } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import { formatDate } from "@/ui/format";
import AppButton from "@/ui/AppButton.vue";
import LoadState from "@/ui/LoadState.vue";
import { uiMessages } from "@/ui/messages";
import PageLayout from "@/ui/PageLayout.vue";
import { requestConfirmation } from "@/ui/confirmation";
import { titles } from "../titles";
import DictionaryDialog from "./DictionaryDialog.vue";
import { t } from "./messages";

type Dictionary = Schemas["Dictionary"];

const ECDICT_ADDRESS = "github.com/skywind3000/ECDICT";

const isImporting = ref(false);
const dictionaries = useResource(
  (signal) => unwrapData(api.GET("/api/v1/dictionaries", { signal })),
  {
    watch: isImporting,
  },
);

const formatDetails = ({ entryCount, skippedCount, createdAt }: Dictionary) =>
  [t.entryCount(entryCount), skippedCount && t.skipped(skippedCount), formatDate(createdAt)]
    .filter(Boolean)
    .join(" · ");

const deleteDictionary = useAction(async ({ id, name }: Dictionary) => {
  const confirmation = {
    title: t.deleteTitle(name),
    text: t.deleteText,
    action: uiMessages.delete,
    danger: true,
  };
  if (!(await requestConfirmation(confirmation))) return;
  const params = { path: { dictionary_id: id } };
  await api.DELETE("/api/v1/dictionaries/{dictionary_id}", { params });
  await dictionaries.reload();
});

const undoImport = useAction(async ({ id, name }: Dictionary) => {
  if (!(await requestConfirmation({ title: t.undo(name), text: t.undoText, action: t.undoAction })))
    return;
  const params = { path: { dictionary_id: id } };
  await api.POST("/api/v1/dictionaries/{dictionary_id}/undo", { params });
  await dictionaries.reload();
});
</script>

<template>
  <PageLayout :title="titles.dictionaries" :text="t.text">
    <template #actions>
      <AppButton variant="primary" :icon="Upload" @click="isImporting = true">{{
        t.import
      }}</AppButton>
    </template>
    <LoadState v-slot="{ data }" :resource="dictionaries">
      <ul class="card list">
        <li v-for="dictionary in data.items" :key="dictionary.id">
          <div class="grow">
            <h2>{{ dictionary.name }}</h2>
            <p class="muted small">{{ formatDetails(dictionary) }}</p>
          </div>
          <AppButton
            v-if="dictionary.hasPreviousVersion"
            variant="quiet"
            :icon="Undo2"
            :label="t.undo(dictionary.name)"
            @click="undoImport.run(dictionary)"
          />
          <AppButton
            variant="quiet"
            :icon="Trash2"
            :label="t.delete(dictionary.name)"
            @click="deleteDictionary.run(dictionary)"
          />
        </li>
        <li>
          <div class="grow">
            <h2>WordNet</h2>
            <p class="muted small">{{ t.wordnet }}</p>
          </div>
          <span class="badge">{{ t.builtIn }}</span>
        </li>
      </ul>
    </LoadState>
    <aside class="card padded">
      <h2>{{ t.ecdictTitle }}</h2>
      <p class="muted">{{ t.ecdictText }}</p>
      <a :href="`https://${ECDICT_ADDRESS}`" target="_blank" rel="noopener noreferrer">{{
        ECDICT_ADDRESS
      }}</a>
    </aside>
    <DictionaryDialog v-if="isImporting" @close="isImporting = false" />
  </PageLayout>
</template>
