<!-- The owner's view of the invitations and members of `collection`. -->
<script setup lang="ts">
import { Crown, Eye, Pencil, UserX } from "@lucide/vue";
import { computed, ref } from "vue";
import { api, unwrapBody, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import ActionMenu from "@/ui/ActionMenu.vue";
import { requestConfirmation } from "@/ui/confirmation";
import { formatDate } from "@/ui/format";
import LoadState from "@/ui/LoadState.vue";
import InvitationList from "./InvitationList.vue";
import { t } from "./messages";
import { buildCollectionParams } from "./requests";
import { useCollections, type Collection } from "./state";

type Member = Schemas["Member"];
const MEMBER_PATH = "/api/collections/{collection_id}/members/{user_id}";
const POLL_DELAY_MS = 5000;
const MIN_FILTERED_COUNT = 10;

const { collection } = defineProps<{ collection: Collection }>();
const collections = useCollections();
const members = useResource(
  async (signal) => {
    const options = { params: buildCollectionParams(collection), signal };
    const { items } = await unwrapBody(
      api.GET("/api/collections/{collection_id}/members", options),
    );
    if (items.length !== collection.member_count) collections.list.reload();
    return items;
  },
  { poll: () => POLL_DELAY_MS },
);

const getName = ({ username, display_name }: Member) =>
  display_name ? `${display_name} (${username})` : username;
const filterText = ref("");
const filteredMembers = computed(() =>
  members.data?.filter((member) =>
    getName(member).toLowerCase().includes(filterText.value.trim().toLowerCase()),
  ),
);

const changeRole = useAction(async (member: Member, role: Member["role"]) => {
  const confirmation = {
    title: t.transferTitle(getName(member)),
    text: t.transferText,
    action: t.transfer,
  };
  if (role === "owner" && !(await requestConfirmation({ ...confirmation, danger: true }))) return;
  const params = buildCollectionParams(collection, { user_id: member.user_id });
  await api.PATCH(MEMBER_PATH, { params, body: { role } });
  // Only the owner may list the members.
  await (role === "owner" ? collections.list : members).reload();
});

const remove = useAction(async (member: Member) => {
  const confirmation = {
    title: t.removeTitle(getName(member)),
    text: t.removeText,
    action: t.remove,
  };
  if (!(await requestConfirmation({ ...confirmation, danger: true }))) return;
  await api.DELETE(MEMBER_PATH, {
    params: buildCollectionParams(collection, { user_id: member.user_id }),
  });
  await members.reload();
});

const buildMenuItems = (member: Member) => [
  member.role === "reader"
    ? { label: t.makeEditor, icon: Pencil, run: () => changeRole.run(member, "editor") }
    : { label: t.makeReader, icon: Eye, run: () => changeRole.run(member, "reader") },
  { label: t.transfer, icon: Crown, run: () => changeRole.run(member, "owner") },
  { label: t.remove, icon: UserX, run: () => remove.run(member), danger: true, hasSeparator: true },
];
</script>

<template>
  <InvitationList :collection />
  <h2>{{ t.members }}</h2>
  <LoadState v-slot="{ data }" :resource="members">
    <input
      v-if="data.length >= MIN_FILTERED_COUNT || filterText"
      v-model="filterText"
      class="input"
      type="search"
      :placeholder="t.filterMembers"
      :aria-label="t.filterMembers"
    />
    <ul v-if="filteredMembers?.length" class="card list" :aria-label="t.members">
      <li v-for="member in filteredMembers" :key="member.user_id">
        <div class="grow">
          <p>{{ getName(member) }}</p>
          <p class="muted small">{{ t.joinedOn(formatDate(member.joined_at)) }}</p>
        </div>
        <span
          class="badge"
          :class="{ success: member.role === 'owner', info: member.role === 'editor' }"
        >
          {{ t.roles[member.role] }}
        </span>
        <ActionMenu
          v-if="member.role !== 'owner'"
          :label="t.actionsFor(getName(member))"
          :items="buildMenuItems(member)"
        />
      </li>
    </ul>
    <p v-else class="muted">{{ t.noMatchingMember }}</p>
    <p class="muted small">{{ t.privacyText }}</p>
  </LoadState>
</template>
