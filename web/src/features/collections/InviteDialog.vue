<script setup lang="ts">
import { Copy } from "@lucide/vue";
import { computed, ref } from "vue";
import { api, unwrapBody } from "@/api/client";
import { useAction } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import { copyToClipboard } from "@/ui/clipboard";
import { uiMessages } from "@/ui/messages";
import SelectField from "@/ui/SelectField.vue";
import { t } from "./messages";
import { buildCollectionParams } from "./requests";
import type { Collection } from "./state";

const { collection } = defineProps<{ collection: Collection }>();
const emit = defineEmits<{ close: [] }>();
const role = ref<keyof typeof t.invitationRoles>("reader");
const dayCount = ref("30");
const dayOptions = computed(() =>
  Object.fromEntries([1, 7, 30, 180].map((count) => [count, t.dayCount(count)])),
);
const url = ref("");

const create = useAction(
  () => {
    const body = { role: role.value, expires_in_days: Number(dayCount.value) };
    const params = buildCollectionParams(collection);
    return unwrapBody(api.POST("/api/collections/{collection_id}/invitations", { params, body }));
  },
  { inlineError: true, onSuccess: (invitation) => (url.value = invitation.url) },
);
</script>

<template>
  <AppDialog
    v-if="url"
    key="created"
    wide
    :title="t.linkTitle"
    :text="t.linkText"
    @close="emit('close')"
  >
    <div class="row">
      <input class="input grow" readonly :value="url" :aria-label="t.link" />
      <AppButton :icon="Copy" @click="copyToClipboard(url)">{{ uiMessages.copy }}</AppButton>
    </div>
  </AppDialog>
  <AppDialog
    v-else
    :title="t.invite"
    :text="t.inviteText"
    :action="t.createLink"
    :busy="create.busy"
    :error="create.error"
    @submit="create.run()"
    @close="emit('close')"
  >
    <SelectField v-model="role" :label="t.role" :options="t.invitationRoles" />
    <SelectField v-model="dayCount" :label="t.validFor" :options="dayOptions" />
  </AppDialog>
</template>
