<script setup lang="ts">
import { Download, Highlighter, Layers, LibraryBig, SearchX } from "@lucide/vue";
import { computed, ref, shallowRef, watch } from "vue";
import { api, unwrapBody, unwrapData } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import { downloadBlob } from "@/ui/download";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import PaginationControls from "@/ui/PaginationControls.vue";
import SelectBox from "@/ui/SelectBox.vue";
import CardRow from "./CardRow.vue";
import type { Card, CardKind } from "./cards";
import CardDialog from "./editing/CardDialog.vue";
import { t } from "./messages";
import { parseScopeKey, useScopes } from "./scopes";

const PAGE_SIZE = 30;

const { documentId } = defineProps<{ documentId?: string }>();
const query = ref("");
const scopeKey = ref("");
const kind = ref<CardKind | "">("");
const page = ref(1);
const filters = computed(() => ({
  query: query.value,
  kind: kind.value,
  documentId,
  ...parseScopeKey(scopeKey.value),
}));
watch(filters, () => (page.value = 1), { flush: "sync" });
watch(page, () => scrollTo(0, 0));

const scopes = useScopes("cardCount");
const cards = useResource(
  async (signal) => {
    const range = { offset: (page.value - 1) * PAGE_SIZE, limit: PAGE_SIZE };
    const isFiltered = Object.values(filters.value).some(Boolean);
    const params = { query: { ...filters.value, ...range } };
    const response = await unwrapData(api.GET("/api/v1/cards", { params, signal }));
    if (!response.items.length) page.value = Math.ceil(response.total / PAGE_SIZE) || 1;
    return { ...response, isEmpty: !response.total && !isFiltered };
  },
  { watch: [filters, page] },
);
const editedCard = shallowRef<Card>();
const reloadCards = () => Promise.all([cards.reload(), scopes.reload()]);

/** Exports the cards that match `filters`. */
const exportCards = useAction(async (format: "csv" | "apkg") => {
  const options = { params: { query: filters.value }, parseAs: "blob" } as const;
  const file = await unwrapBody(api.GET(`/api/v1/cards/export.${format}`, options));
  downloadBlob(file, `cards.${format}`);
});
const exportItems = computed(() => [
  { label: t.exportCsv, icon: Download, run: () => exportCards.run("csv") },
  { label: t.exportAnki, icon: Download, run: () => exportCards.run("apkg") },
]);
</script>

<template>
  <PageLayout :title="t.title" :text="cards.data?.total ? t.count(cards.data.total) : undefined">
    <template v-if="cards.data?.total" #actions>
      <AppButton
        variant="primary"
        :icon="Layers"
        :to="{ path: '/review', query: { scope: scopeKey || 'cards' } }"
      >
        {{ t.review }}
      </AppButton>
      <ActionMenu :items="exportItems">
        <AppButton :icon="Download">{{ t.exportMenu }}</AppButton>
      </ActionMenu>
    </template>
    <p v-if="exportCards.busy" class="notice info" role="status">{{ t.exporting }}</p>
    <LoadState v-slot="{ data }" :resource="cards">
      <EmptyState v-if="data.isEmpty" :icon="Highlighter" :title="t.emptyTitle" :text="t.emptyText">
        <AppButton :icon="LibraryBig" to="/library">{{ t.openLibrary }}</AppButton>
      </EmptyState>
      <template v-else>
        <div class="filters row wrap">
          <input
            v-model="query"
            class="input"
            type="search"
            maxlength="200"
            :placeholder="t.search"
            :aria-label="t.search"
          />
          <SelectBox
            v-model="scopeKey"
            :label="t.scope"
            :options="{ '': t.allScopes, ...scopes.options } as Record<string, string>"
          />
          <SelectBox v-model="kind" :label="t.kind" :options="{ '': t.allKinds, ...t.kinds }" />
        </div>
        <p v-if="documentId" class="muted">
          {{ t.oneFile }} <RouterLink to="/cards">{{ t.showAll }}</RouterLink>
        </p>
        <ul v-if="data.items.length" class="card" :aria-label="t.title">
          <CardRow v-for="card in data.items" :key="card.id" :card @edit="editedCard = card" />
        </ul>
        <EmptyState v-else :icon="SearchX" :title="t.noMatch" :text="t.selectionHint" />
        <PaginationControls
          v-if="data.total > PAGE_SIZE"
          v-model="page"
          :size="PAGE_SIZE"
          :total="data.total"
        />
      </template>
    </LoadState>
    <CardDialog
      v-if="editedCard"
      :card="editedCard"
      @saved="reloadCards"
      @close="editedCard = undefined"
    />
  </PageLayout>
</template>

<style scoped>
.filters > * {
  flex-grow: 1;
  max-width: 100%;
}

.filters > input {
  flex: 100 1 320px;
}
</style>
