<!-- Links to the files of the user's other collections. -->
<script setup lang="ts">
import { UsersRound } from "@lucide/vue";
import { computed } from "vue";
import { buildLibraryRoute } from "@/features/library/route";
import AppButton from "@/ui/AppButton.vue";
import { getCollectionName, names } from "./names";
import { useCollections } from "./state";

const { offered } = useCollections();
const others = computed(() => offered.value.filter(({ kind }) => kind !== "personal"));
</script>

<template>
  <ul v-if="others.length" class="row wrap" :aria-label="names.collections">
    <li v-for="collection in others" :key="collection.id">
      <AppButton :icon="UsersRound" :to="buildLibraryRoute(collection.id)">
        <span class="truncate">{{ getCollectionName(collection) }}</span>
      </AppButton>
    </li>
  </ul>
</template>

<style scoped>
li,
.button {
  max-width: 100%;
}
</style>
