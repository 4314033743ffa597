<script setup lang="ts">
import { UserX } from "@lucide/vue";
import { computed } from "vue";
import { useResource } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import CollectionView from "./CollectionView.vue";
import { t } from "./messages";
import { names } from "./names";
import { useCollections } from "./state";

const { collectionId } = defineProps<{ collectionId: string; section?: string }>();
const collections = useCollections();
const collection = computed(() => collections.getCollection(collectionId));

// The role or the membership may have changed since the last poll.
const membership = useResource(
  async () => {
    await collections.list.reload();
    if (collections.list.error) throw collections.list.error;
    return true;
  },
  { watch: () => collectionId },
);
</script>

<template>
  <CollectionView v-if="collection" :key="collection.id" :collection :section />
  <PageLayout v-else :title="names.collections">
    <LoadState :resource="membership">
      <EmptyState
        v-if="!membership.loading"
        :icon="UserX"
        :title="t.notFoundTitle"
        :text="t.notFoundText"
      >
        <AppButton to="/collections">{{ t.showCollections }}</AppButton>
      </EmptyState>
    </LoadState>
  </PageLayout>
</template>
