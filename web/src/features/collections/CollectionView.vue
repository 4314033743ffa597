<!-- Displays one `section` of `collection`, or its files. Change its `key` to display another. -->
<script setup lang="ts">
import { LogOut, Pencil, Search, Trash2 } from "@lucide/vue";
import { computed, ref } from "vue";
import { useRouter } from "vue-router";
import { api } from "@/api/client";
import { useAction } from "@/api/requests";
import { session } from "@/api/session";
import LibraryPage from "@/features/library/LibraryPage.vue";
import { t as libraryMessages } from "@/features/library/messages";
import { provideLibrary } from "@/features/library/state";
import ActionMenu from "@/ui/ActionMenu.vue";
import { requestConfirmation } from "@/ui/confirmation";
import PageLayout from "@/ui/PageLayout.vue";
import CollectionTabs from "./CollectionTabs.vue";
import MemberSection from "./MemberSection.vue";
import { t } from "./messages";
import NameDialog from "./NameDialog.vue";
import { getCollectionName } from "./names";
import { buildCollectionParams } from "./requests";
import { useCollections, type Collection } from "./state";
import WordListSection from "./WordListSection.vue";

const { collection, section } = defineProps<{ collection: Collection; section?: string }>();
const router = useRouter();
const collections = useCollections();
provideLibrary(collections.getLibrary(collection.id) ?? collections.personal);

const isShared = collection.kind === "shared";
const isOwner = computed(() => isShared && collection.role === "owner");
const currentSection = computed(() =>
  isShared && (section !== "members" || isOwner.value) ? section : undefined,
);
const heading = computed(() => ({
  title: getCollectionName(collection),
  text:
    collection.kind === "shared"
      ? `${t.roleTexts[collection.role]} · ${t.memberCount(collection.member_count ?? 1)}`
      : t.audiences[collection.kind],
}));
const isRenaming = ref(false);

async function closeCollection() {
  await router.replace("/collections");
  await collections.list.reload();
}

const remove = useAction(async () => {
  const confirmation = {
    title: t.deleteTitle(collection.name),
    text: t.deleteText,
    action: t.delete,
  };
  if (!(await requestConfirmation({ ...confirmation, danger: true }))) return;
  await api.DELETE("/api/collections/{collection_id}", {
    params: buildCollectionParams(collection),
  });
  await closeCollection();
});

const leave = useAction(async () => {
  const confirmation = { title: t.leaveTitle(collection.name), text: t.leaveText, action: t.leave };
  if (!(await requestConfirmation({ ...confirmation, danger: true }))) return;
  const params = buildCollectionParams(collection, { user_id: session.value?.user.id ?? "" });
  await api.DELETE("/api/collections/{collection_id}/members/{user_id}", { params });
  await closeCollection();
});

const searchCollection = () =>
  router.push({ path: "/search", query: { collection: collection.id } });
const menuItems = computed(() => [
  { label: t.search, icon: Search, run: searchCollection },
  isOwner.value && { label: t.rename, icon: Pencil, run: () => (isRenaming.value = true) },
  isShared && {
    ...(isOwner.value
      ? { label: t.delete, icon: Trash2, run: remove.run }
      : { label: t.leave, icon: LogOut, run: leave.run }),
    danger: true,
    hasSeparator: true,
  },
]);
</script>

<template>
  <LibraryPage v-if="!currentSection" :heading :menu-items>
    <CollectionTabs v-if="isShared" :collection />
  </LibraryPage>
  <PageLayout v-else v-bind="heading">
    <template #actions
      ><ActionMenu :label="libraryMessages.collectionActions" :items="menuItems"
    /></template>
    <CollectionTabs :collection />
    <MemberSection v-if="currentSection === 'members'" :collection />
    <WordListSection v-else :collection />
  </PageLayout>
  <NameDialog
    v-if="isRenaming"
    :collection
    @close="isRenaming = false"
    @saved="isRenaming = false"
  />
</template>
