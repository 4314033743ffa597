<!-- The parent must key it by `word`, so that it never displays the previous word's sentences. -->
<script setup lang="ts">
import { BookmarkPlus } from "@lucide/vue";
import { computed } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useResource } from "@/api/requests";
import { SHARED_LIBRARY_ID } from "@/features/collections/names";
import { useCollections } from "@/features/collections/state";
import { buildSourceRoute } from "@/features/source/route";
import AppButton from "@/ui/AppButton.vue";
import LoadState from "@/ui/LoadState.vue";
import SentenceText from "../words/SentenceText.vue";
import { t } from "./messages";

// Each request runs a search, so keyboard navigation must not send one for every word.
const DEBOUNCE_MS = 250;

const { word } = defineProps<{ word: string }>();
const emit = defineEmits<{ select: [source: Schemas["InFile"]] }>();
const { libraries } = useCollections();
// The server takes no sentences from the shared library.
const hasFiles = computed(() =>
  libraries.value.some(
    ({ collectionId, data }) => collectionId !== SHARED_LIBRARY_ID && data?.file_count !== 0,
  ),
);

const sentences = useResource(async (signal) => {
  if (!hasFiles.value) return { items: [] };
  await new Promise((resolve) => setTimeout(resolve, DEBOUNCE_MS));
  return unwrapData(api.GET("/api/v1/sentences", { params: { query: { word } }, signal }));
});

function selectSentence({ fileId, sentence: { before, term, after } }: Schemas["FoundSentence"]) {
  emit("select", { fileId, sentence: before + term + after });
}
</script>

<template>
  <section v-if="hasFiles" class="stack">
    <h3 class="muted">{{ t.sentences }}</h3>
    <LoadState v-slot="{ data }" :resource="sentences">
      <p v-if="!data.items.length" class="muted">{{ t.noSentences }}</p>
      <div v-for="(item, index) in data.items" :key="index" class="row">
        <div class="grow">
          <SentenceText :sentence="item.sentence" />
          <RouterLink
            class="small"
            :to="buildSourceRoute(item.fileId, item.chunkId, item.sentence.term)"
          >
            {{ item.source }}
          </RouterLink>
        </div>
        <AppButton
          variant="quiet"
          :icon="BookmarkPlus"
          :label="t.useSentence"
          @click="selectSentence(item)"
        />
      </div>
    </LoadState>
  </section>
</template>

<style scoped>
section {
  gap: 10px;
  padding-top: 12px;
  border-top: 1px solid var(--border);
}

h3 {
  font-size: var(--font-size-small);
  font-weight: 500;
}

.row {
  align-items: start;
  margin-right: -12px;
}

a {
  display: block;
  width: fit-content;
  max-width: 100%;
  padding: 3px 0;
}
</style>
