<!-- The collections and the dates of `token`. -->
<script setup lang="ts">
import { computed } from "vue";
import type { Schemas } from "@/api/client";
import { getCollectionName } from "@/features/collections/names";
import { useCollections } from "@/features/collections/state";
import { formatDate } from "@/ui/format";
import { t } from "./messages";

const { token } = defineProps<{ token: Schemas["ApiToken"] }>();
const { list } = useCollections();

const access = computed(() => {
  const { collectionIds } = token;
  if (!collectionIds) return t.accessOptions.all;
  const collections = list.data?.filter(({ id }) => collectionIds.includes(id));
  return collections && (collections.map(getCollectionName).join(" · ") || t.noCollectionLeft);
});
const isExpired = computed(() => !!token.expiresAt && Date.parse(token.expiresAt) <= Date.now());
</script>

<template>
  <p class="muted small">{{ access }}</p>
  <p class="muted small">
    {{ t.created(formatDate(token.createdAt)) }}
    <template v-if="token.expiresAt">
      · {{ (isExpired ? t.expiredOn : t.expiresOn)(formatDate(token.expiresAt)) }}
    </template>
  </p>
</template>
