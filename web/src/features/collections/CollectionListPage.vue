<script setup lang="ts">
import { Landmark, LibraryBig, Plus, UsersRound } from "@lucide/vue";
import { ref } from "vue";
import { useRouter } from "vue-router";
import { t as libraryMessages } from "@/features/library/messages";
import { buildLibraryRoute } from "@/features/library/route";
import AppButton from "@/ui/AppButton.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import { t } from "./messages";
import NameDialog from "./NameDialog.vue";
import { getCollectionName, names } from "./names";
import { useCollections, type Collection } from "./state";

const ICONS = { personal: LibraryBig, shared: UsersRound, library: Landmark };
const router = useRouter();
const collections = useCollections();
collections.reloadShared();
const isCreating = ref(false);

function describeCollection({ id, kind, member_count }: Collection): string {
  const fileCount = collections.getLibrary(id)?.data?.file_count;
  const audience = kind === "shared" ? t.memberCount(member_count ?? 1) : t.audiences[kind];
  return fileCount === undefined
    ? audience
    : `${libraryMessages.fileCount(fileCount)} · ${audience}`;
}
</script>

<template>
  <PageLayout :title="names.collections" :text="t.listText">
    <template #actions>
      <AppButton variant="primary" :icon="Plus" @click="isCreating = true">{{
        t.create
      }}</AppButton>
    </template>
    <LoadState v-slot="{ data }" :resource="collections.list">
      <ul class="card list" :aria-label="names.collections">
        <li v-for="collection in data" :key="collection.id">
          <component :is="ICONS[collection.kind]" class="muted" />
          <div class="grow">
            <RouterLink :to="buildLibraryRoute(collection.id)">{{
              getCollectionName(collection)
            }}</RouterLink>
            <p class="muted small">{{ describeCollection(collection) }}</p>
          </div>
          <span v-if="collection.kind !== 'personal'" class="badge">{{
            t.roles[collection.role]
          }}</span>
        </li>
      </ul>
    </LoadState>
    <NameDialog
      v-if="isCreating"
      @close="isCreating = false"
      @saved="router.push(buildLibraryRoute($event.id))"
    />
  </PageLayout>
</template>

<style scoped>
li {
  position: relative;
}

a {
  color: inherit;
  font-weight: 500;
  text-decoration: none;
  overflow-wrap: anywhere;
}

a:hover {
  text-decoration: underline;
}

/* Stretches the link over the whole row. */
a::after {
  position: absolute;
  inset: 0;
  content: "";
}
</style>
