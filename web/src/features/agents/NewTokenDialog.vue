<script setup lang="ts">
import { Copy } from "@lucide/vue";
import { computed, ref } from "vue";
import { api, unwrapData } from "@/api/client";
import { useAction } from "@/api/requests";
import { getCollectionName } from "@/features/collections/names";
import { useCollections } from "@/features/collections/state";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import { copyToClipboard } from "@/ui/clipboard";
import { uiMessages } from "@/ui/messages";
import SelectField from "@/ui/SelectField.vue";
import TextField from "@/ui/TextField.vue";
import ClientSetup from "./ClientSetup.vue";
import { t } from "./messages";

const DAY_MS = 24 * 60 * 60 * 1000;
const emit = defineEmits<{ close: [] }>();
const name = ref("");
const allowWrite = ref(false);
const collections = useCollections();
const access = ref<keyof typeof t.accessOptions>("all");
const collectionIds = ref<string[]>([]);
/** 0 for a token that never expires. */
const dayCount = ref("0");
const expiryOptions = computed(() =>
  Object.fromEntries(
    [0, 7, 30, 90, 365].map((count) => [count, count ? t.afterDays(count) : t.never]),
  ),
);
const token = ref("");
const create = useAction(
  () => {
    const isLimited = access.value === "chosen";
    if (isLimited && !collectionIds.value.length) throw new Error(t.noCollectionChosen);
    const lifetimeMs = Number(dayCount.value) * DAY_MS;
    const body = {
      name: name.value,
      readOnly: !allowWrite.value,
      collectionIds: isLimited ? collectionIds.value : null,
      expiresAt: lifetimeMs ? new Date(Date.now() + lifetimeMs).toISOString() : null,
    };
    return unwrapData(api.POST("/api/v1/tokens", { body }));
  },
  { inlineError: true, onSuccess: (created) => (token.value = created.token) },
);
</script>

<template>
  <AppDialog
    v-if="token"
    key="created"
    wide
    :title="t.createdTitle"
    :text="t.createdText"
    @close="emit('close')"
  >
    <div class="row">
      <input class="input grow" readonly :value="token" :aria-label="t.token" />
      <AppButton
        :icon="Copy"
        :label="`${uiMessages.copy}: ${t.token}`"
        @click="copyToClipboard(token)"
      />
    </div>
    <ClientSetup :token />
  </AppDialog>
  <AppDialog
    v-else
    :title="t.create"
    :action="t.confirmCreate"
    :busy="create.busy"
    :error="create.error"
    @submit="create.run()"
    @close="emit('close')"
  >
    <TextField v-model="name" :label="t.name" :hint="t.nameHint" maxlength="64" required />
    <label class="row"><input v-model="allowWrite" type="checkbox" />{{ t.allowWrite }}</label>
    <SelectField v-model="access" :label="t.access" :options="t.accessOptions" />
    <div
      v-if="access === 'chosen'"
      class="collections stack"
      role="group"
      :aria-label="t.accessOptions.chosen"
    >
      <label v-for="collection in collections.list.data" :key="collection.id" class="row">
        <input v-model="collectionIds" type="checkbox" :value="collection.id" />
        <span class="grow">{{ getCollectionName(collection) }}</span>
      </label>
    </div>
    <SelectField v-model="dayCount" :label="t.expires" :options="expiryOptions" />
  </AppDialog>
</template>

<style scoped>
.collections {
  gap: 8px;
}
</style>
