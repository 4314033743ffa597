<!-- Displays the words of `wordList`, and adds them to the user's own vocabulary. -->
<script setup lang="ts">
import { ref, shallowRef } from "vue";
import { api, unwrapBody, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import { t as vocabularyMessages } from "@/features/study/vocabulary/messages";
import { undoImport } from "@/features/study/vocabulary/undo";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import LoadState from "@/ui/LoadState.vue";
import PaginationControls from "@/ui/PaginationControls.vue";
import { t } from "./messages";
import { buildCollectionParams } from "./requests";
import type { Collection } from "./state";

const PAGE_SIZE = 50;
const { collection, wordList } = defineProps<{
  collection: Collection;
  wordList: Schemas["WordListSummary"];
}>();
const emit = defineEmits<{ close: [] }>();
const params = buildCollectionParams(collection, { list_id: wordList.id });
const page = ref(1);
const result = shallowRef<Schemas["WordListImport"]>();

const content = useResource((signal) =>
  unwrapBody(api.GET("/api/collections/{collection_id}/word-lists/{list_id}", { params, signal })),
);
const importWords = useAction(
  () =>
    unwrapBody(
      api.POST("/api/collections/{collection_id}/word-lists/{list_id}/import", { params }),
    ),
  { inlineError: true, onSuccess: (imported) => (result.value = imported) },
);
const undo = useAction(undoImport, { onSuccess: () => emit("close") });
</script>

<template>
  <AppDialog
    wide
    :title="wordList.name"
    :text="t.wordCount(wordList.word_count)"
    :action="result ? undefined : t.addToVocabulary"
    :busy="importWords.busy"
    :error="importWords.error"
    @submit="importWords.run()"
    @close="emit('close')"
  >
    <p v-if="result" class="notice success" role="status">
      {{ vocabularyMessages.added(result.added) }}
      {{ result.already_saved ? vocabularyMessages.alreadySaved(result.already_saved) : "" }}
    </p>
    <LoadState v-else v-slot="{ data }" :resource="content">
      <ul :key="page" class="card list" tabindex="0" :aria-label="wordList.name">
        <li
          v-for="({ word, meaning, sentence }, index) in data.words.slice(
            (page - 1) * PAGE_SIZE,
            page * PAGE_SIZE,
          )"
          :key="index"
        >
          <strong class="grow" lang="en">{{ word }}</strong>
          <span class="grow muted">{{ meaning }}</span>
          <span v-if="sentence" class="sentence small muted" lang="en">{{ sentence }}</span>
        </li>
      </ul>
      <PaginationControls
        v-if="data.words.length > PAGE_SIZE"
        v-model="page"
        :size="PAGE_SIZE"
        :total="data.words.length"
      />
    </LoadState>
    <template v-if="result?.import_id" #actions>
      <AppButton :busy="undo.busy" @click="undo.run(result.import_id)">{{
        vocabularyMessages.undo
      }}</AppButton>
    </template>
  </AppDialog>
</template>

<style scoped>
ul {
  max-height: 44vh;
  overflow-y: auto;
}

li:has(.sentence) {
  flex-wrap: wrap;
  row-gap: 4px;
}

.sentence {
  flex-basis: 100%;
  overflow-wrap: anywhere;
}
</style>
