<!-- Links to the passage of `card`, and reports how a new version of its file has changed it. -->
<script setup lang="ts">
import { FileText } from "@lucide/vue";
import { computed } from "vue";
import { formatUnits } from "@/features/source/locators";
import type { Card } from "./cards";
import { t } from "./messages";

const { card } = defineProps<{ card: Card }>();
const label = computed(() => {
  const locators = card.source?.location.locators ?? [];
  const units = locators[0] && formatUnits(locators[0], locators.at(-1));
  return [card.source?.path || t.openSource, units].filter(Boolean).join(" · ");
});
</script>

<template>
  <p v-if="!card.source" class="muted small">{{ t.erased }}</p>
  <template v-else>
    <p v-if="card.source.status === 'changed'" class="notice warning small">
      {{ t.changed }} <bdi>{{ card.source.location.anchor.quote }}</bdi>
    </p>
    <p v-else-if="card.source.status === 'missing'" class="notice warning small">{{ t.missing }}</p>
    <RouterLink class="row small" :to="`/cards/${card.id}`" :title="t.openSource">
      <FileText /><span class="grow">{{ label }}</span>
    </RouterLink>
  </template>
</template>

<style scoped>
a {
  justify-self: start;
  gap: 6px;
  max-width: 100%;
  padding-block: 3px;
}

svg {
  flex: none;
  width: 15px;
  height: 15px;
}
</style>
