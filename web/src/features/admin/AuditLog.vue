<!--
  The login or operation audit log, with the common filters and columns. The slot adds a filter, and
  `columns` adds columns.
-->
<script setup lang="ts" generic="Row extends Schemas['LoginRow'] | Schemas['OperationRow']">
import { SearchX } from "@lucide/vue";
import { computed, reactive, ref, watch } from "vue";
import type { Schemas } from "@/api/client";
import { useResource } from "@/api/requests";
import type { operations } from "@/api/schema";
import { formatTime } from "@/ui/format";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import PaginationControls from "@/ui/PaginationControls.vue";
import SelectBox from "@/ui/SelectBox.vue";
import { t } from "./messages";

const PAGE_SIZE = 20;
type Query = NonNullable<operations["list_logins"]["parameters"]["query"]>;

const { fetchPage, extraFilter } = defineProps<{
  title: string;
  /** Each column's heading and cell formatter. */
  columns: [string, (row: Row) => string | null][];
  fetchPage: (query: Query, signal: AbortSignal) => Promise<{ items: Row[]; total: number }>;
  /** The value of the filter in the slot. */
  extraFilter?: string;
}>();

/** Returns the ISO timestamp of local midnight, `dayOffset` days after `day`. */
function getStartOfDay(day: string, dayOffset = 0): string | undefined {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + dayOffset);
  return time.toJSON() ?? undefined;
}

const form = reactive({ username: "", result: "" as keyof typeof t.results, since: "", until: "" });
const filter = computed(() => ({
  username: form.username.trim() || undefined,
  result: form.result || undefined,
  since: getStartOfDay(form.since),
  until: getStartOfDay(form.until, 1),
}));
const filters = [filter, () => extraFilter];
const page = ref(1);
watch(filters, () => (page.value = 1));
const log = useResource(
  (signal) => fetchPage({ ...filter.value, page: page.value, pageSize: PAGE_SIZE }, signal),
  { watch: [...filters, page] },
);
</script>

<template>
  <PageLayout :title>
    <div class="filters row wrap">
      <input
        v-model="form.username"
        class="input"
        type="search"
        :placeholder="t.username"
        :aria-label="t.username"
      />
      <slot />
      <SelectBox v-model="form.result" :label="t.result" :options="t.results" />
      <label v-for="bound in ['since', 'until'] as const" :key="bound" class="row">
        <span class="muted small">{{ t[bound] }}</span>
        <input v-model="form[bound]" class="input grow" type="date" max="9999-12-30" />
      </label>
    </div>
    <LoadState v-slot="{ data }" :resource="log">
      <template v-if="data.total">
        <div class="records card" tabindex="0" role="group" :aria-label="title">
          <table class="table">
            <thead>
              <tr>
                <th v-for="[heading] in columns" :key="heading">{{ heading }}</th>
                <th>{{ t.result }}</th>
                <th>{{ t.time }}</th>
              </tr>
            </thead>
            <tbody>
              <tr v-for="row in data.items" :key="row.id">
                <td v-for="[heading, formatCell] in columns" :key="heading" class="truncate">
                  {{ formatCell(row) ?? "—" }}
                </td>
                <td>
                  <span class="badge" :class="row.result === 'success' ? 'success' : 'danger'">
                    {{ t.reasons[row.reason ?? ""] ?? t.results[row.result] }}
                  </span>
                </td>
                <td class="muted small">{{ formatTime(row.createdAt) }}</td>
              </tr>
            </tbody>
          </table>
        </div>
        <PaginationControls v-model="page" :size="PAGE_SIZE" :total="data.total" />
      </template>
      <EmptyState v-else :icon="SearchX" :title="t.noMatchingRecords" />
    </LoadState>
  </PageLayout>
</template>

<style scoped>
.filters > :deep(*) {
  flex: 1 1 140px;
}

.filters > label {
  flex-basis: 170px;
  min-width: 0;
  white-space: nowrap;
}

.records {
  overflow-x: auto;
  white-space: nowrap;
}

td {
  max-width: 240px;
}
</style>
