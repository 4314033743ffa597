<script setup lang="ts">
import { computed } from "vue";
import FileIcon from "@/features/library/FileIcon.vue";
import type { LibraryFile } from "@/features/library/state";
import { buildSourceRoute } from "@/features/source/route";
import { t } from "./messages";

const MAX_FILE_COUNT = 6;
const { files } = defineProps<{ files: LibraryFile[] }>();
const recentFiles = computed(() =>
  files
    .filter(({ status }) => status === "ready")
    .sort((a, b) => Date.parse(b.uploaded_at) - Date.parse(a.uploaded_at))
    .slice(0, MAX_FILE_COUNT),
);
</script>

<template>
  <section v-if="recentFiles.length" class="stack">
    <h2 class="muted">{{ t.recentFiles }}</h2>
    <ul>
      <li v-for="{ id, filename, path } in recentFiles" :key="id">
        <RouterLink class="card row" :to="buildSourceRoute(id)" :title="path">
          <FileIcon :name="filename" /><span class="grow">{{ filename }}</span>
        </RouterLink>
      </li>
    </ul>
  </section>
</template>

<style scoped>
section {
  gap: 8px;
  margin-top: 6vh;
  text-align: start;
}

h2 {
  font-size: var(--font-size-small);
  font-weight: 500;
}

ul {
  display: grid;
  grid-template-columns: repeat(auto-fill, minmax(220px, 1fr));
  gap: 8px;
}

a {
  gap: 10px;
  padding: 9px 12px 9px 9px;
  color: inherit;
  text-decoration: none;
}

a:hover {
  border-color: var(--border-strong);
}
</style>
