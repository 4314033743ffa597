<!-- The URL holds the questions, the scope and the open passage, so that Back and reload work. -->
<script setup lang="ts">
import { LibraryBig, ListCollapse, X } from "@lucide/vue";
import { computed, nextTick, useTemplateRef, watch } from "vue";
import { hasStatus } from "@/api/errors";
import AnswerPanel from "@/features/answer/AnswerPanel.vue";
import ChatServerNotice from "@/features/answer/ChatServerNotice.vue";
import { findCitation } from "@/features/answer/citations";
import { isAnsweringEnabled, useConversation } from "@/features/answer/conversation";
import { t as answerMessages } from "@/features/answer/messages";
import { useCollections } from "@/features/collections/state";
import SourceViewer from "@/features/source/SourceViewer.vue";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import { useTitle } from "@/ui/title";
import { t } from "./messages";
import RecentFiles from "./RecentFiles.vue";
import ResultList from "./ResultList.vue";
import { useSearchRoute } from "./route";
import { useSearchedCollections } from "./scope";
import { DEFAULT_TOP_K, getRetryDelay, useSearch } from "./search";
import SearchBox from "./SearchBox.vue";
import SearchNotices from "./SearchNotices.vue";
import SearchToolbar from "./SearchToolbar.vue";

const {
  q = "",
  collection,
  file,
  folder,
  more,
  open,
} = defineProps<{
  q?: string;
  collection?: string;
  file?: string;
  folder?: string;
  more?: string;
  open?: string;
}>();
const searchRoute = useSearchRoute();
const collections = useCollections();
const { list, libraries, personal } = collections;
useTitle(() => t.title);
if (list.data) collections.reloadShared();

const { selectedId, collectionIds, files } = useSearchedCollections(() => collection);
const scope = computed(() => ({ collectionIds: collectionIds.value, file, folder }));
/** Empty until the collections to search are known. */
const query = computed(() => (list.data ? q : ""));
const hasNothingToSearch = computed(
  () =>
    list.data?.every(({ kind }) => kind !== "shared") &&
    libraries.value.every(({ data }) => data?.file_count === 0),
);
const loadError = computed(() => personal.error ?? list.error);

const { followUps, citationId } = searchRoute;
const { turns, lastTurn, stop, repeatLastTurn } = useConversation(
  () => ({ questions: query.value ? [q, ...followUps.value] : [], scope: scope.value }),
  DEFAULT_TOP_K,
);
const isFollowUp = computed(() => turns.value.length > 1);
const search = useSearch(
  () => ({
    query: lastTurn.value?.question ?? query.value,
    scope: scope.value,
    isExpanded: !!more,
    isFollowUp: isFollowUp.value,
  }),
  () => lastTurn.value,
);
// The user has lost a collection. The reloaded list changes `scope`, which repeats the search.
watch(
  () => search.error,
  (error) => hasStatus(error, 404) && list.reload(),
);
// The answer may be in a file that became searchable after the question was declined.
watch(
  () => search.data,
  (response) => {
    const answer = lastTurn.value?.answer;
    if (answer?.status !== "not_found" || !response || getRetryDelay(response)) return;
    if (getRetryDelay(answer) && !isFollowUp.value) repeatLastTurn();
  },
);

function submitQuery(text: string) {
  if (text !== q || followUps.value.length)
    return searchRoute.push({ q: text || undefined, then: undefined, more: undefined });
  return lastTurn.value ? repeatLastTurn() : search.reload();
}

function askFollowUp(question: string) {
  stop();
  searchRoute.push({ then: [...followUps.value, question], more: undefined });
}

// A chunk id starts with its file's id, so a passage opens whether or not it is among the results.
const openFileId = computed(() =>
  personal.data && !hasNothingToSearch.value ? open?.split("-")[0] : undefined,
);
const openResult = computed(() => search.data?.results.find((result) => result.chunk_id === open));
const openCitation = computed(() => {
  const match = findCitation(turns.value, citationId.value);
  return match?.citation.chunk_id === open ? match : undefined;
});
const resultsPane = useTemplateRef("resultsPane");

async function closeSource() {
  const findElement = (selector: string) => resultsPane.value?.querySelector<HTMLElement>(selector);
  const element = findElement("[aria-current]") ?? findElement("input");
  await searchRoute.replace({});
  await nextTick();
  element?.focus();
}
</script>

<template>
  <div class="search" :class="{ split: openFileId }" @keydown.esc="openFileId && closeSource()">
    <div ref="resultsPane" class="results-pane stack" :class="{ initial: !q }">
      <h1 :class="{ 'visually-hidden': q || hasNothingToSearch }">{{ t.heading }}</h1>
      <EmptyState
        v-if="hasNothingToSearch"
        :icon="LibraryBig"
        :title="t.emptyTitle"
        :text="t.emptyText"
      >
        <AppButton variant="primary" to="/library">{{ t.openLibrary }}</AppButton>
      </EmptyState>
      <template v-else>
        <SearchBox :query="q" :busy="!!q && search.loading" @search="submitQuery" />
        <SearchToolbar
          :has-query="!!q"
          :files
          :collection="selectedId"
          :file
          :folder
          :response="search.data"
        />
        <ChatServerNotice />
        <AnswerPanel
          v-if="turns.length"
          :turns
          :open-citation-id="openCitation && citationId"
          :search-degraded="search.data?.degraded ?? []"
          @ask="askFollowUp"
          @stop="stop"
          @repeat="repeatLastTurn"
        />
        <template v-if="!q">
          <AppButton
            v-if="file && isAnsweringEnabled"
            class="summarize"
            :icon="ListCollapse"
            @click="submitQuery(answerMessages.summarize)"
          >
            {{ answerMessages.summarize }}
          </AppButton>
          <p class="hint muted small">{{ personal.data && list.data && t.hint(files.length) }}</p>
          <p v-if="loadError" class="notice warning" role="alert">
            {{ loadError.message }}
          </p>
          <RecentFiles v-if="!file && !folder" :files />
        </template>
        <LoadState v-else-if="!list.data" :resource="list" />
        <LoadState v-else v-slot="{ data }" :resource="search">
          <SearchNotices :response="data" />
          <ResultList
            v-if="data.result_count"
            :results="data.results"
            :open="openCitation ? undefined : open"
            :can-narrow="!file"
            :has-more="
              !isFollowUp && (!more || search.loading) && data.result_count === DEFAULT_TOP_K
            "
            :busy="search.loading"
          />
        </LoadState>
      </template>
    </div>
    <SourceViewer
      v-if="openFileId"
      :key="`${open} ${openCitation?.citation.quote}`"
      class="source"
      :file-id="openFileId"
      :chunk="open"
      :passage="openCitation?.result ?? openResult"
      :citation="openCitation?.citation"
      :query="openCitation ? undefined : lastTurn?.question || q || undefined"
    >
      <AppButton variant="quiet" :icon="X" :label="t.closeSource" @click="closeSource" />
    </SourceViewer>
  </div>
</template>

<style scoped>
.results-pane {
  --gap: 12px;
  max-width: 820px;
  margin: 0 auto;
  padding: 24px var(--gutter) 56px;
}

.initial {
  padding-top: 18vh;
  text-align: center;
}

h1 {
  margin-bottom: 16px;
  font-size: clamp(1.75rem, 4vw, 2.375rem);
  font-weight: 480;
}

.summarize {
  justify-self: center;
}

.hint {
  text-wrap: balance;
}

.source {
  position: fixed;
  inset: 0 0 auto var(--sidebar-width);
}

@media (min-width: 1100px) {
  .search {
    --results: clamp(420px, 36vw, 640px);
  }

  .split .results-pane {
    width: var(--results);
    margin: 0;
    padding-inline: 24px;
  }

  .source {
    left: calc(var(--sidebar-width) + var(--results));
    border-left: 1px solid var(--border);
  }
}

@media (max-width: 1099px) {
  .split .results-pane {
    visibility: hidden;
  }
}
</style>
