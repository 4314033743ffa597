<script setup lang="ts">
import { FileSearch, Quote } from "@lucide/vue";
import { computed } from "vue";
import type { RouteLocationRaw } from "vue-router";
import FileIcon from "@/features/library/FileIcon.vue";
import FileOrigin from "@/features/source/FileOrigin.vue";
import { formatBreadcrumb } from "@/features/source/locators";
import AppButton from "@/ui/AppButton.vue";
import { copyToClipboard } from "@/ui/clipboard";
import { formatCitation, type SearchHit } from "./citation";
import { buildExcerpts } from "./excerpt";
import { t } from "./messages";
import ResultExcerpt from "./ResultExcerpt.vue";

const { result } = defineProps<{
  result: SearchHit;
  to: RouteLocationRaw;
  open: boolean;
  canNarrow: boolean;
}>();
/** `narrow`: restrict the search to this result's file. */
const emit = defineEmits<{ narrow: [] }>();
const excerpts = computed(() => buildExcerpts(result));
</script>

<template>
  <li class="result card" :class="{ open }">
    <header>
      <FileIcon :name="result.source" />
      <RouterLink :to :aria-current="open ? 'true' : undefined">{{ result.source }}</RouterLink>
      <div class="details">
        <FileOrigin :file-id="result.file_id" :collection-id="result.collection_id" />
        <p class="muted small truncate">{{ formatBreadcrumb(result) }}</p>
      </div>
      <AppButton
        v-if="canNarrow"
        class="narrow"
        variant="quiet"
        :icon="FileSearch"
        :label="t.searchInFile"
        @click="emit('narrow')"
      />
      <AppButton
        variant="quiet"
        :icon="Quote"
        :label="t.copyCitation"
        @click="copyToClipboard(formatCitation(result))"
      />
    </header>
    <ResultExcerpt v-for="excerpt in excerpts" :key="excerpt.kind" :excerpt />
  </li>
</template>

<style scoped>
/* Defers the layout of results below the fold until they approach the viewport. */
.result:nth-child(n + 5) {
  content-visibility: auto;
  contain-intrinsic-block-size: auto 12rem;
}

.result {
  position: relative;
  padding: 14px 18px 16px;
}

.result:hover {
  border-color: var(--border-strong);
}

.result.open,
.result:has(a:focus-visible) {
  border-color: var(--accent);
  box-shadow: 0 0 0 1px var(--accent);
}

header {
  display: grid;
  grid-template-columns: auto minmax(0, 1fr) auto auto;
  align-items: center;
  margin: 0 -8px 8px 0;
}

.file-icon {
  grid-area: 1 / 1 / 3;
  margin-right: 12px;
}

.details {
  grid-area: 2 / 2 / 3 / -1;
}

a {
  grid-area: 1 / 2;
  outline: none;
  color: inherit;
  font-weight: 550;
  text-decoration: none;
}

/* Stretches the link over the whole card, except its buttons. */
a::after {
  position: absolute;
  inset: 0;
  content: "";
}

.result .button {
  position: relative;
  grid-area: 1 / 4;
  margin-block: -10px;
}

.result .narrow {
  grid-column: 3;
}
</style>
