<!-- Says why the results of `response` are incomplete, approximate or absent. -->
<script setup lang="ts">
import { SearchX } from "@lucide/vue";
import { computed } from "vue";
import EmptyState from "@/ui/EmptyState.vue";
import { t } from "./messages";
import type { SearchResponse } from "./search";

const { response } = defineProps<{ response: SearchResponse }>();
const warnings = computed(() => response.degraded.flatMap((name) => t.degraded[name] ?? []));
// `t.notices` is ordered by precedence: a missing phrase makes the notice about words redundant.
const notice = computed(
  () =>
    Object.entries(t.notices).find(
      ([name]) =>
        response.notices.some((actual) => actual === name) &&
        (response.result_count || name === "filter_matched_no_file"),
    )?.[1],
);
</script>

<template>
  <p v-for="warning in warnings" :key="warning" class="notice warning small">{{ warning }}</p>
  <p v-if="notice" class="notice info small" role="status">{{ notice }}</p>
  <EmptyState
    v-if="!response.result_count && !warnings.length"
    :icon="SearchX"
    :title="t.noResultsTitle"
    :text="t.noResultsText"
  />
</template>
