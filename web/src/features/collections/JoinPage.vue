<!-- Joining needs a click, because it adds another person's files to the user's searches. -->
<script setup lang="ts">
import { UsersRound } from "@lucide/vue";
import { onUnmounted } from "vue";
import { useRouter } from "vue-router";
import { api, unwrapBody } from "@/api/client";
import { useAction } from "@/api/requests";
import { session } from "@/api/session";
import { buildLibraryRoute } from "@/features/library/route";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import { showToast } from "@/ui/toasts";
import { pendingInvitation } from ".";
import { t } from "./messages";
import { useCollections } from "./state";

const { code } = defineProps<{ code: string }>();
const router = useRouter();
const collections = useCollections();
onUnmounted(() => (pendingInvitation.value = null));

const join = useAction(
  async () => {
    pendingInvitation.value = null;
    const collection = await unwrapBody(api.POST("/api/collections/join", { body: { code } }));
    await collections.list.reload();
    return collection;
  },
  {
    inlineError: true,
    onSuccess({ id, name }) {
      showToast(t.joined(name));
      return router.replace(buildLibraryRoute(id));
    },
  },
);
</script>

<template>
  <PageLayout :title="t.invitation">
    <p v-if="join.error" class="notice danger" role="alert">{{ join.error.message }}</p>
    <EmptyState
      class="card"
      :icon="UsersRound"
      :title="t.joinTitle"
      :text="t.joinText(session?.user.username ?? '')"
    >
      <AppButton variant="primary" :busy="join.busy" @click="join.busy || join.run()">{{
        t.join
      }}</AppButton>
      <AppButton to="/">{{ t.notNow }}</AppButton>
    </EmptyState>
  </PageLayout>
</template>
