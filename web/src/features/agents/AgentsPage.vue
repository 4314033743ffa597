<script setup lang="ts">
import { Bot, Plus } from "@lucide/vue";
import { ref } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import { requestConfirmation } from "@/ui/confirmation";
import ClientInstall from "./ClientInstall.vue";
import ClientSetup from "./ClientSetup.vue";
import { t } from "./messages";
import NewTokenDialog from "./NewTokenDialog.vue";
import TokenDetails from "./TokenDetails.vue";

const isCreating = ref(false);
const tokens = useResource((signal) => unwrapData(api.GET("/api/v1/tokens", { signal })), {
  watch: isCreating,
});

const revoke = useAction(async ({ id, name }: Schemas["ApiToken"]) => {
  const confirmation = {
    title: t.revokeTitle(name),
    text: t.revokeText,
    action: t.revoke,
    danger: true,
  };
  if (!(await requestConfirmation(confirmation))) return;
  await api.DELETE("/api/v1/tokens/{token_id}", { params: { path: { token_id: id } } });
  await tokens.reload();
});
</script>

<template>
  <PageLayout :title="t.title" :text="t.text">
    <template #actions>
      <AppButton variant="primary" :icon="Plus" @click="isCreating = true">{{
        t.create
      }}</AppButton>
    </template>
    <LoadState v-slot="{ data }" :resource="tokens">
      <template v-if="data.total">
        <ul class="card list">
          <li v-for="token in data.items" :key="token.id">
            <div class="grow">
              <p class="truncate">{{ token.name }}</p>
              <TokenDetails :token />
            </div>
            <span class="badge" :class="{ warning: !token.readOnly }">
              {{ token.readOnly ? t.readOnly : t.readWrite }}
            </span>
            <AppButton variant="quiet" @click="revoke.run(token)">{{ t.revoke }}</AppButton>
          </li>
        </ul>
        <ClientSetup class="card padded" token="YOUR_TOKEN" />
      </template>
      <EmptyState v-else class="card" :icon="Bot" :title="t.emptyTitle" :text="t.emptyText" />
    </LoadState>
    <ClientInstall />
    <NewTokenDialog v-if="isCreating" @close="isCreating = false" />
  </PageLayout>
</template>
