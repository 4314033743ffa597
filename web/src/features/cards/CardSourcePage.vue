<!-- Opens the current version of a card's file at its passage. -->
<script setup lang="ts">
import { ArrowLeft, FileX } from "@lucide/vue";
import { computed } from "vue";
import { useRouter } from "vue-router";
import { api, unwrapData } from "@/api/client";
import { useResource } from "@/api/requests";
import { t as sourceMessages } from "@/features/source/messages";
import SourceViewer from "@/features/source/SourceViewer.vue";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import { useTitle } from "@/ui/title";
import { t } from "./messages";

const { cardId } = defineProps<{ cardId: string }>();
const router = useRouter();
useTitle(() => sourceMessages.source);

const card = useResource(
  (signal) => {
    const params = { path: { card_id: cardId } };
    return unwrapData(api.GET("/api/v1/cards/{card_id}", { params, signal }));
  },
  { watch: () => cardId },
);
const citation = computed(() => {
  const location = card.data?.source?.location;
  if (!location?.chunkId) return undefined;
  return { quote: location.anchor.quote, locators: location.locators };
});
const goBack = () => (history.state.back ? router.back() : router.push("/cards"));
</script>

<template>
  <LoadState v-slot="{ data }" :resource="card">
    <SourceViewer
      v-if="data.source"
      :key="data.id"
      :file-id="data.source.fileId"
      :chunk="data.source.location.chunkId ?? undefined"
      :citation
    >
      <AppButton variant="quiet" :icon="ArrowLeft" :label="sourceMessages.back" @click="goBack" />
    </SourceViewer>
    <EmptyState v-else :icon="FileX" :title="sourceMessages.deletedTitle" :text="t.erased">
      <AppButton :icon="ArrowLeft" @click="goBack">{{ sourceMessages.back }}</AppButton>
    </EmptyState>
  </LoadState>
</template>
