<!-- Restricts a search to one collection. -->
<script setup lang="ts">
import { computed } from "vue";
import { getCollectionName } from "@/features/collections/names";
import { useCollections } from "@/features/collections/state";
import SelectBox from "@/ui/SelectBox.vue";
import { t } from "./messages";

const { collection } = defineProps<{ collection?: string }>();
const emit = defineEmits<{ select: [collection: string | undefined] }>();
const { list, offered } = useCollections();

const options = computed<Record<string, string>>(() => {
  const choices = (list.data ?? []).filter(
    (item) => item.id === collection || offered.value.includes(item),
  );
  return Object.fromEntries([
    ["", t.allCollections],
    ...choices.map((item) => [item.id, getCollectionName(item)]),
  ]);
});
</script>

<template>
  <SelectBox
    v-if="Object.keys(options).length > 2"
    :model-value="collection ?? ''"
    :label="t.collection"
    :options
    @update:model-value="emit('select', $event || undefined)"
  />
</template>
