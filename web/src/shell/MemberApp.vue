<script setup lang="ts">
import { Bot, LibraryBig, Search, ShieldCheck, UsersRound } from "@lucide/vue";
import { computed } from "vue";
import { baseUrl } from "@/api/baseUrl";
import { session } from "@/api/session";
import { resumeInvitation } from "@/features/collections";
import { names } from "@/features/collections/names";
import { provideCollections } from "@/features/collections/state";
import { navigation as studyNavigation } from "@/features/study";
import { provideUploads } from "@/features/uploads/queues";
import UploadOverlays from "@/features/uploads/UploadOverlays.vue";
import AppShell from "./AppShell.vue";
import { t } from "./messages";
import type { NavigationGroup } from "./navigation";

const { confirmLogout } = provideUploads(provideCollections().personal);
resumeInvitation();

const groups: NavigationGroup[] = [
  {
    entries: [
      { to: "/search", icon: Search, label: () => t.search, tab: true },
      { to: "/library", icon: LibraryBig, label: () => t.library, tab: true },
      { to: "/collections", icon: UsersRound, label: () => names.collections },
      { to: "/agents", icon: Bot, label: () => t.agents },
    ],
  },
  { label: () => t.study, entries: studyNavigation },
];
const switchAppItem = computed(
  () =>
    session.value?.user.role === "admin" && {
      label: t.administration,
      icon: ShieldCheck,
      run: () => location.assign(new URL("admin/", baseUrl)),
    },
);
</script>

<template>
  <AppShell :groups :switch-app-item :confirm-logout><RouterView /></AppShell>
  <UploadOverlays />
</template>
