<script setup lang="ts">
import { KeyRound, Link, Plus, SearchX, Trash2, Upload, UserCheck, UserX } from "@lucide/vue";
import { computed, ref, shallowRef, watch } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useResource } from "@/api/requests";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import { formatTime } from "@/ui/format";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import PaginationControls from "@/ui/PaginationControls.vue";
import SelectBox from "@/ui/SelectBox.vue";
import { useAccountActions, type Account } from "./accountActions";
import AccountDialog from "./AccountDialog.vue";
import { t } from "./messages";
import ActivationLinksDialog from "./roster/ActivationLinksDialog.vue";
import { t as rosterMessages } from "./roster/messages";
import RosterDialog from "./roster/RosterDialog.vue";

const PAGE_SIZE = 50;
const PURGE_POLL_INTERVAL_MS = 2000;

const editing = ref<{ account?: Account }>();
const isImporting = ref(false);
const links = shallowRef<Schemas["ActivationLink"][]>();
const accounts = useResource((signal) => unwrapData(api.GET("/api/v1/accounts", { signal })), {
  watch: [editing, isImporting],
  poll: ({ items }) => items.some((account) => account.beingPurged) && PURGE_POLL_INTERVAL_MS,
});

function showLinks(items: Schemas["ActivationLink"][]) {
  isImporting.value = false;
  links.value = items;
}
const actions = useAccountActions(accounts, showLinks);

const getState = ({ disabled, activated }: Account) =>
  disabled ? "disabled" : activated ? "active" : "pending";
const isSelectable = (account: Account) => account.role !== "admin" && !account.beingPurged;

const filterText = ref("");
const filterState = ref<keyof typeof t.states>("");
const page = ref(1);
const filteredAccounts = computed(() => {
  const text = filterText.value.trim().toLowerCase();
  return (accounts.data?.items ?? [])
    .filter((account) => `${account.username}\n${account.displayName}`.toLowerCase().includes(text))
    .filter((account) => !filterState.value || getState(account) === filterState.value)
    .reverse();
});
const visibleAccounts = computed(() =>
  filteredAccounts.value.slice((page.value - 1) * PAGE_SIZE, page.value * PAGE_SIZE),
);

const selectedIds = ref(new Set<string>());
const selectable = computed(() => filteredAccounts.value.filter(isSelectable));
const selected = computed(() => selectable.value.filter(({ id }) => selectedIds.value.has(id)));
const isAllSelected = computed({
  get: () => selected.value.length > 0 && selected.value.length === selectable.value.length,
  set: (value) => (selectedIds.value = new Set(value ? selectable.value.map(({ id }) => id) : [])),
});

watch([filterText, filterState], () => {
  page.value = 1;
  selectedIds.value = new Set();
});
watch(filteredAccounts, ({ length }) => {
  page.value = Math.max(1, Math.min(page.value, Math.ceil(length / PAGE_SIZE)));
});

function buildActions(targets: Account[]) {
  const enabled = targets.filter((account) => !account.disabled);
  const disabled = targets.filter((account) => account.disabled);
  return [
    enabled.length > 0 && {
      label: t.newLink,
      icon: Link,
      run: () => actions.createLinks.run(enabled),
    },
    disabled.length > 0 && {
      label: t.enable,
      icon: UserCheck,
      run: () => actions.setDisabled.run(disabled, false),
    },
    enabled.length > 0 && {
      label: t.disable,
      icon: UserX,
      danger: true,
      run: () => actions.setDisabled.run(enabled, true),
    },
    { label: t.delete, icon: Trash2, danger: true, run: () => actions.remove.run(targets) },
  ].filter((item) => !!item);
}

const buildMenuItems = (account: Account) => [
  { label: t.reset, icon: KeyRound, run: () => (editing.value = { account }) },
  ...buildActions([account]),
];
const isBusy = computed(() => Object.values(actions).some((action) => action.busy));
</script>

<template>
  <PageLayout :title="t.accounts" :text="accounts.data && t.accountCount(accounts.data.total)">
    <template #actions>
      <AppButton :icon="Upload" @click="isImporting = true">
        {{ rosterMessages.importRoster }}
      </AppButton>
      <AppButton variant="primary" :icon="Plus" @click="editing = {}">{{ t.newAccount }}</AppButton>
    </template>
    <div class="row">
      <input
        v-model="filterText"
        class="input grow"
        type="search"
        :placeholder="t.filterNames"
        :aria-label="t.filterNames"
      />
      <SelectBox v-model="filterState" :label="t.state" :options="t.states" />
    </div>
    <LoadState :resource="accounts">
      <div v-if="selectable.length" class="selection row wrap">
        <label class="row">
          <input
            v-model="isAllSelected"
            type="checkbox"
            :indeterminate="selected.length > 0 && !isAllSelected"
            :aria-label="t.selectAll"
          />
          {{ selected.length ? t.selectedCount(selected.length) : t.selectAll }}
        </label>
        <AppButton
          v-for="{ label, icon, run } in selected.length ? buildActions(selected) : []"
          :key="label"
          :icon
          :aria-disabled="isBusy"
          @click="isBusy || run()"
        >
          {{ label }}
        </AppButton>
      </div>
      <ul v-if="visibleAccounts.length" class="card list">
        <li v-for="account in visibleAccounts" :key="account.id">
          <input
            v-model="selectedIds"
            type="checkbox"
            :value="account.id"
            :disabled="!isSelectable(account)"
            :aria-label="t.select(account.username)"
          />
          <div class="grow">
            <p class="truncate">
              {{ account.username }} <span class="muted">{{ account.displayName }}</span>
            </p>
            <p class="muted small truncate">
              {{ account.lastLoginAt ? t.lastLogin(formatTime(account.lastLoginAt)) : t.noLogin }}
            </p>
          </div>
          <span v-if="account.beingPurged" class="badge danger">{{ t.deleting }}</span>
          <span v-else-if="account.disabled" class="badge danger">{{ t.states.disabled }}</span>
          <span v-else-if="!account.activated" class="badge">{{ t.states.pending }}</span>
          <span v-if="account.role === 'admin'" class="badge success">{{ t.admin }}</span>
          <ActionMenu
            v-else
            :label="t.actions(account.username)"
            :items="
              account.beingPurged ? buildActions([account]).slice(-1) : buildMenuItems(account)
            "
          />
        </li>
      </ul>
      <EmptyState v-else :icon="SearchX" :title="t.noMatchingAccounts" />
      <PaginationControls
        v-if="filteredAccounts.length > PAGE_SIZE"
        v-model="page"
        :size="PAGE_SIZE"
        :total="filteredAccounts.length"
      />
    </LoadState>
    <AccountDialog v-if="editing" :account="editing.account" @close="editing = undefined" />
    <RosterDialog v-if="isImporting" @imported="showLinks" @close="isImporting = false" />
    <ActivationLinksDialog v-if="links" :items="links" @close="links = undefined" />
  </PageLayout>
</template>

<style scoped>
.list > li {
  height: 60px;
  padding-block: 0;
}

.selection {
  min-height: var(--control-height);
}

.selection > label {
  gap: 12px;
  margin-inline: 17px auto;
}
</style>
