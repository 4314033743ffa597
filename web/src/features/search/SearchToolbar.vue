<script setup lang="ts">
import { Copy } from "@lucide/vue";
import type { LibraryFile } from "@/features/library/state";
import AppButton from "@/ui/AppButton.vue";
import { copyToClipboard } from "@/ui/clipboard";
import { buildPrompt } from "./citation";
import CollectionSelect from "./CollectionSelect.vue";
import { t } from "./messages";
import { useSearchRoute } from "./route";
import ScopeSelect from "./ScopeSelect.vue";
import type { SearchResponse } from "./search";

defineProps<{
  hasQuery: boolean;
  /** The files of the searched collections. */
  files: LibraryFile[];
  collection?: string;
  file?: string;
  folder?: string;
  response?: SearchResponse;
}>();
const searchRoute = useSearchRoute();
</script>

<template>
  <div class="toolbar row">
    <CollectionSelect
      :collection
      @select="searchRoute.push({ collection: $event, file: undefined, folder: undefined })"
    />
    <ScopeSelect :files :file :folder @select="searchRoute.push($event)" />
    <p v-if="hasQuery" class="grow muted small truncate" role="status">
      {{ response && t.resultCount(response.result_count) }}
    </p>
    <AppButton
      v-if="response?.result_count"
      variant="quiet"
      :icon="Copy"
      :title="t.copyPromptHint"
      @click="copyToClipboard(buildPrompt(response.query, response.results))"
    >
      <span class="copy-label">{{ t.copyPrompt }}</span>
    </AppButton>
  </div>
</template>

<style scoped>
.toolbar {
  container-type: inline-size;
  justify-content: center;
  gap: 12px;
}

.toolbar .select {
  max-width: min(240px, 36vw);
}

/* Beside two lists, the button shrinks to its icon. Its text stays for screen readers. */
@container (max-width: 640px) {
  .select + .select ~ .button {
    gap: 0;
  }

  .select + .select ~ .button .copy-label {
    width: 0;
    overflow: hidden;
    white-space: nowrap;
  }
}

/* No room is left for the count. It stays as a spacer, and for screen readers. */
@container (max-width: 440px) {
  p {
    opacity: 0;
  }
}
</style>
