<script setup lang="ts">
import { Download, ListChecks, Plus, SearchX, Undo2, Upload, WholeWord } from "@lucide/vue";
import { computed, ref, shallowRef, watch } from "vue";
import { api, unwrapBody, unwrapData, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import { downloadBlob } from "@/ui/download";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import PaginationControls from "@/ui/PaginationControls.vue";
import SelectBox from "@/ui/SelectBox.vue";
import { titles } from "../titles";
import FrequencyListDialog from "../words/FrequencyListDialog.vue";
import { wordMessages } from "../words/messages";
import type { Status } from "../words/statuses";
import ImportDialog from "./ImportDialog.vue";
import { t } from "./messages";
import TermDialog from "./TermDialog.vue";
import TermRow from "./TermRow.vue";
import { undoLastImport } from "./undo";

const PAGE_SIZE = 50;

const query = ref("");
const status = ref<Status | "">("");
const sortOrder = ref<keyof typeof t.sortOrders>("newest");
const page = ref(1);
watch([query, status, sortOrder], () => (page.value = 1), { flush: "sync" });
watch(page, () => scrollTo(0, 0));

const terms = useResource(
  async (signal) => {
    const filters = { query: query.value, status: status.value, order: sortOrder.value };
    const params = {
      query: { ...filters, offset: (page.value - 1) * PAGE_SIZE, limit: PAGE_SIZE },
    };
    const response = await unwrapData(api.GET("/api/v1/terms", { params, signal }));
    if (!response.items.length) page.value = Math.ceil(response.total / PAGE_SIZE) || 1;
    return { ...response, isEmpty: !response.total && !filters.query && !filters.status };
  },
  { watch: [query, status, sortOrder, page] },
);

const editing = shallowRef<{ term?: Schemas["Term"] }>();
const isImporting = ref(false);
const isFrequencyDialogOpen = ref(false);

/** Exports the terms that match the `status` filter. */
const exportTerms = useAction(async (format: "csv" | "apkg") => {
  const options = { params: { query: { status: status.value } }, parseAs: "blob" } as const;
  const file = await unwrapBody(api.GET(`/api/v1/vocabulary/export.${format}`, options));
  downloadBlob(file, `vocabulary.${format}`);
});

const undoImport = useAction(undoLastImport, { onSuccess: () => terms.reload() });

const menuItems = computed(() => {
  const statusSuffix = status.value && ` (${wordMessages.statuses[status.value]})`;
  return [
    { label: t.import, icon: Upload, run: () => (isImporting.value = true) },
    { label: t.undoLast, icon: Undo2, run: () => undoImport.run() },
    { label: t.exportCsv + statusSuffix, icon: Download, run: () => exportTerms.run("csv") },
    { label: t.exportAnki + statusSuffix, icon: Download, run: () => exportTerms.run("apkg") },
    {
      label: wordMessages.frequencyListTitle,
      icon: ListChecks,
      run: () => (isFrequencyDialogOpen.value = true),
      hasSeparator: true,
    },
  ];
});
</script>

<template>
  <PageLayout :title="titles.vocabulary" :text="terms.data && t.termCount(terms.data.total)">
    <template #actions>
      <AppButton variant="primary" :icon="Plus" @click="editing = {}">
        {{ t.add }}
      </AppButton>
      <ActionMenu :label="t.more" :items="menuItems" />
    </template>
    <p v-if="exportTerms.busy" class="notice info" role="status">{{ t.exporting }}</p>
    <LoadState v-slot="{ data }" :resource="terms">
      <EmptyState v-if="data.isEmpty" :icon="WholeWord" :title="t.emptyTitle" :text="t.emptyText">
        <AppButton :icon="Upload" @click="isImporting = true">{{ t.import }}</AppButton>
        <AppButton :icon="ListChecks" @click="isFrequencyDialogOpen = true">{{
          wordMessages.frequencyListTitle
        }}</AppButton>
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
            v-model="status"
            :label="t.show"
            :options="{ '': t.all, ...wordMessages.statuses }"
          />
          <SelectBox v-model="sortOrder" :label="t.sort" :options="t.sortOrders" />
        </div>
        <ul v-if="data.items.length" class="card">
          <TermRow v-for="term in data.items" :key="term.id" :term @edit="editing = { term }" />
        </ul>
        <EmptyState v-else :icon="SearchX" :title="t.noMatch" />
        <PaginationControls
          v-if="data.total > PAGE_SIZE"
          v-model="page"
          :size="PAGE_SIZE"
          :total="data.total"
        />
      </template>
    </LoadState>
    <TermDialog
      v-if="editing"
      :term="editing.term"
      @saved="terms.reload()"
      @close="editing = undefined"
    />
    <ImportDialog v-if="isImporting" @saved="terms.reload()" @close="isImporting = false" />
    <FrequencyListDialog
      v-if="isFrequencyDialogOpen"
      @saved="terms.reload()"
      @close="isFrequencyDialogOpen = false"
    />
  </PageLayout>
</template>

<style scoped>
.filters > * {
  flex-grow: 1;
}

.filters > input {
  flex: 100 1 320px;
}

ul {
  overflow: hidden;
}
</style>
