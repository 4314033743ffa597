<script setup lang="ts">
import { computed, nextTick } from "vue";
import { useRouter } from "vue-router";
import { t } from "./messages";
import type { Collection } from "./state";

const { collection } = defineProps<{ collection: Collection }>();
const router = useRouter();
const tabs = computed(() => [
  { suffix: "", label: t.files },
  { suffix: "/word-lists", label: t.wordLists },
  ...(collection.role === "owner" ? [{ suffix: "/members", label: t.members }] : []),
]);

/** Each section has its own instance of this component, so the clicked link loses the focus. */
function restoreFocus() {
  const removeHook = router.afterEach(async () => {
    removeHook();
    await nextTick();
    document.querySelector<HTMLElement>(".collection-tabs [aria-current]")?.focus();
  });
}
</script>

<template>
  <ul class="collection-tabs row" :aria-label="t.sections">
    <li v-for="{ suffix, label } in tabs" :key="suffix">
      <RouterLink
        :to="`/collections/${collection.id}${suffix}`"
        :aria-current="
          $route.path === `/collections/${collection.id}${suffix}` ? 'page' : undefined
        "
        @keydown.enter="restoreFocus"
      >
        {{ label }}
      </RouterLink>
    </li>
  </ul>
</template>

<style scoped>
ul {
  gap: 20px;
  border-bottom: 1px solid var(--border);
}

a {
  display: block;
  padding: 8px 2px;
  color: var(--muted);
  font-weight: 500;
  text-decoration: none;
}

a:hover,
a[aria-current] {
  color: var(--text);
}

a[aria-current] {
  box-shadow: 0 2px var(--accent);
}
</style>
