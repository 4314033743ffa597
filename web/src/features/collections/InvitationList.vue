<script setup lang="ts">
import { Link } from "@lucide/vue";
import { ref } from "vue";
import { api, unwrapBody, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import { requestConfirmation } from "@/ui/confirmation";
import { formatDate, formatTime } from "@/ui/format";
import LoadState from "@/ui/LoadState.vue";
import InviteDialog from "./InviteDialog.vue";
import { t } from "./messages";
import { buildCollectionParams } from "./requests";
import type { Collection } from "./state";

const { collection } = defineProps<{ collection: Collection }>();
const isInviting = ref(false);
const invitations = useResource(
  (signal) => {
    const options = { params: buildCollectionParams(collection), signal };
    return unwrapBody(api.GET("/api/collections/{collection_id}/invitations", options));
  },
  { watch: isInviting },
);

const revoke = useAction(async ({ id }: Schemas["Invitation"]) => {
  const confirmation = { title: t.revokeTitle, text: t.revokeText, action: t.revoke, danger: true };
  if (!(await requestConfirmation(confirmation))) return;
  const params = buildCollectionParams(collection, { invitation_id: id });
  await api.DELETE("/api/collections/{collection_id}/invitations/{invitation_id}", { params });
  await invitations.reload();
});
</script>

<template>
  <div class="row">
    <h2 class="grow">{{ t.invitations }}</h2>
    <AppButton variant="primary" :icon="Link" @click="isInviting = true">{{ t.invite }}</AppButton>
  </div>
  <LoadState v-slot="{ data }" :resource="invitations">
    <ul v-if="data.items.length" class="card list" :aria-label="t.invitations">
      <li v-for="invitation in data.items" :key="invitation.id">
        <div class="grow">
          <p>{{ t.invitationRoles[invitation.role] }}</p>
          <p class="muted small">
            {{
              t.invitationDates(
                formatTime(invitation.created_at),
                formatDate(invitation.expires_at),
              )
            }}
          </p>
        </div>
        <AppButton variant="quiet" @click="revoke.run(invitation)">{{ t.revoke }}</AppButton>
      </li>
    </ul>
    <p v-else class="muted">{{ t.noInvitations }}</p>
  </LoadState>
  <InviteDialog v-if="isInviting" :collection @close="isInviting = false" />
</template>
