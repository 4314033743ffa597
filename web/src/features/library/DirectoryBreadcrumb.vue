<script setup lang="ts">
import { ChevronRight } from "@lucide/vue";
import { nextTick, useTemplateRef, watch } from "vue";
import { t } from "./messages";
import { getBaseName, listPathPrefixes } from "./paths";
import { useDirectoryRoute } from "./query";

const { directory } = defineProps<{ directory: string }>();
const buildDirectoryRoute = useDirectoryRoute();

// The link that opened the directory is removed, which would reset the keyboard focus.
const list = useTemplateRef("list");
watch(
  () => directory,
  async () => {
    await nextTick();
    if (document.activeElement === document.body) list.value?.focus();
  },
  { immediate: true },
);
</script>

<template>
  <ol ref="list" tabindex="-1" class="row wrap" :aria-label="t.currentFolder">
    <li>
      <RouterLink :to="buildDirectoryRoute('')" :aria-current="undefined">{{
        t.topLevel
      }}</RouterLink>
    </li>
    <li v-for="path in listPathPrefixes(directory)" :key="path" class="row">
      <ChevronRight class="muted" />
      <strong v-if="path === directory" aria-current="location">{{ getBaseName(path) }}</strong>
      <RouterLink v-else :to="buildDirectoryRoute(path)" :aria-current="undefined">{{
        getBaseName(path)
      }}</RouterLink>
    </li>
  </ol>
</template>

<style scoped>
li {
  overflow-wrap: anywhere;
}
</style>
