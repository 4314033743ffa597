<script setup lang="ts">
import { Activity, ArrowLeft, LogIn, ScrollText, ShieldX, Users } from "@lucide/vue";
import { computed } from "vue";
import { baseUrl } from "@/api/baseUrl";
import { session } from "@/api/session";
import AppShell from "@/shell/AppShell.vue";
import { t as shellMessages } from "@/shell/messages";
import type { NavigationGroup } from "@/shell/navigation";
import { dictionariesEntry } from "@/features/study/admin";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import { t } from "./messages";

const adminGroup: NavigationGroup = {
  label: () => shellMessages.administration,
  entries: [
    { to: "/overview", icon: Activity, label: () => t.overview, tab: true },
    { to: "/accounts", icon: Users, label: () => t.accounts, tab: true },
    { to: "/logins", icon: LogIn, label: () => t.logins, tab: true },
    { to: "/operations", icon: ScrollText, label: () => t.operations, tab: true },
    dictionariesEntry,
  ],
};
const isAdmin = session.value?.user.role === "admin";
const openMemberApp = () => location.assign(new URL("app/", baseUrl));
const switchAppItem = computed(() => ({
  label: shellMessages.backToApp,
  icon: ArrowLeft,
  run: openMemberApp,
}));
</script>

<template>
  <AppShell :groups="isAdmin ? [adminGroup] : []" :switch-app-item>
    <RouterView v-if="isAdmin" />
    <EmptyState v-else class="warning" :icon="ShieldX" :title="t.adminOnly">
      <AppButton @click="openMemberApp">{{ shellMessages.backToApp }}</AppButton>
    </EmptyState>
  </AppShell>
</template>
