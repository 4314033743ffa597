<!-- The word lists that the owner of `collection` hands to its members. -->
<script setup lang="ts">
import { Eye, Plus, Trash2, WholeWord } from "@lucide/vue";
import { computed, ref, shallowRef } from "vue";
import { api, unwrapBody, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import { requestConfirmation } from "@/ui/confirmation";
import EmptyState from "@/ui/EmptyState.vue";
import { formatDate } from "@/ui/format";
import LoadState from "@/ui/LoadState.vue";
import { uiMessages } from "@/ui/messages";
import { t } from "./messages";
import NewWordListDialog from "./NewWordListDialog.vue";
import { buildCollectionParams } from "./requests";
import type { Collection } from "./state";
import WordListDialog from "./WordListDialog.vue";

type WordList = Schemas["WordListSummary"];

const { collection } = defineProps<{ collection: Collection }>();
const isOwner = computed(() => collection.role === "owner");
const isCreating = ref(false);
const openList = shallowRef<WordList>();
const wordLists = useResource(
  (signal) => {
    const options = { params: buildCollectionParams(collection), signal };
    return unwrapBody(api.GET("/api/collections/{collection_id}/word-lists", options));
  },
  { watch: isCreating },
);

const remove = useAction(async ({ id, name }: WordList) => {
  const confirmation = {
    title: t.deleteTitle(name),
    text: t.deleteListText,
    action: uiMessages.delete,
  };
  if (!(await requestConfirmation({ ...confirmation, danger: true }))) return;
  const params = buildCollectionParams(collection, { list_id: id });
  await api.DELETE("/api/collections/{collection_id}/word-lists/{list_id}", { params });
  await wordLists.reload();
});
</script>

<template>
  <LoadState v-slot="{ data }" :resource="wordLists">
    <div class="row wrap">
      <p class="description muted">{{ isOwner ? t.ownerListsText : t.memberListsText }}</p>
      <AppButton v-if="isOwner" variant="primary" :icon="Plus" @click="isCreating = true">{{
        t.addList
      }}</AppButton>
    </div>
    <ul v-if="data.items.length" class="card list" :aria-label="t.wordLists">
      <li v-for="wordList in data.items" :key="wordList.id">
        <div class="grow">
          <p>{{ wordList.name }}</p>
          <p class="muted small">
            {{ t.wordCount(wordList.word_count) }} · {{ formatDate(wordList.created_at) }}
          </p>
        </div>
        <AppButton :icon="Eye" @click="openList = wordList">{{ t.open }}</AppButton>
        <ActionMenu
          v-if="isOwner"
          :label="t.actionsFor(wordList.name)"
          :items="[
            {
              label: uiMessages.delete,
              icon: Trash2,
              danger: true,
              run: () => remove.run(wordList),
            },
          ]"
        />
      </li>
    </ul>
    <EmptyState v-else class="card" :icon="WholeWord" :title="t.noLists" />
  </LoadState>
  <NewWordListDialog v-if="isCreating" :collection @close="isCreating = false" />
  <WordListDialog v-if="openList" :collection :word-list="openList" @close="openList = undefined" />
</template>

<style scoped>
.description {
  flex: 1 1 280px;
}
</style>
