<!-- The layout of every page: a sidebar on a desktop, a tab bar on a phone. -->
<script setup lang="ts">
import { ChevronsUpDown, Download, Ellipsis, KeyRound, LogOut } from "@lucide/vue";
import { computed, ref, useTemplateRef } from "vue";
import { useRoute, useRouter } from "vue-router";
import PasswordDialog from "@/features/account/PasswordDialog.vue";
import { baseUrl } from "@/api/baseUrl";
import { api, unwrapData } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import { session } from "@/api/session";
import ActionMenu from "@/ui/ActionMenu.vue";
import { downloadUrl } from "@/ui/download";
import type { MenuItem } from "@/ui/menu";
import BrandMark from "./BrandMark.vue";
import { t } from "./messages";
import type { NavigationEntry, NavigationGroup } from "./navigation";
import { preferenceItems } from "./preferences";

const {
  groups,
  switchAppItem,
  confirmLogout = undefined,
} = defineProps<{
  groups: NavigationGroup[];
  /** The menu item that switches between the member app and the admin app. */
  switchAppItem: MenuItem | false;
  /** Resolves to false to cancel a logout. */
  confirmLogout?: () => Promise<boolean>;
}>();
const route = useRoute();
const router = useRouter();
const main = useTemplateRef("main");
const isChangingPassword = ref(false);

const profile = useResource((signal) => unwrapData(api.GET("/api/v1/me/profile", { signal })));
const displayName = computed(() => profile.data?.displayName || session.value?.user.username || "");
const downloadData = useAction(() => unwrapData(api.POST("/api/v1/me/export/ticket")), {
  onSuccess: ({ url }) => downloadUrl(new URL(`.${url}`, baseUrl).href),
});

const isCurrent = ({ to }: NavigationEntry) => `${route.path}/`.startsWith(`${to}/`);

async function logOut() {
  if (confirmLogout && !(await confirmLogout())) return;
  // The local session is cleared even if the logout request fails.
  const headers = { Authorization: `Bearer ${session.value?.token}` };
  session.value = null;
  api.POST("/api/v1/logout", { headers, keepalive: true }).catch(() => {});
}

const accountItems = computed<(MenuItem | false)[]>(() => [
  switchAppItem,
  ...preferenceItems.value,
  { label: t.downloadData, icon: Download, run: downloadData.run, hasSeparator: true },
  profile.data?.hasPassword !== false && {
    label: t.changePassword,
    icon: KeyRound,
    run: () => (isChangingPassword.value = true),
  },
  { label: t.logOut, icon: LogOut, run: logOut },
]);
const moreItems = computed(() => [
  ...groups
    .flatMap((group) => group.entries)
    .filter((entry) => !entry.tab)
    .map(({ label, icon, to }) => ({ label: label(), icon, run: () => router.push(to) })),
  ...accountItems.value,
]);
</script>

<template>
  <button class="skip-link card" @click="main?.focus()">{{ t.skipToContent }}</button>
  <nav :aria-label="t.navigation">
    <BrandMark class="desktop-only" />
    <div v-for="(group, index) in groups" :key="index" class="group">
      <p v-if="group.label && group.entries.length" class="caption desktop-only">
        {{ group.label() }}
      </p>
      <RouterLink
        v-for="entry in group.entries"
        :key="entry.to"
        :to="entry.to"
        class="entry"
        :class="{ 'desktop-only': !entry.tab }"
        :aria-current="isCurrent(entry) ? 'page' : undefined"
      >
        <component :is="entry.icon" />{{ entry.label() }}
      </RouterLink>
    </div>
    <ActionMenu :items="accountItems">
      <button class="entry account desktop-only">
        <span class="avatar" aria-hidden="true">{{ [...displayName][0] }}</span>
        <span class="grow truncate">{{ displayName }}</span>
        <ChevronsUpDown />
      </button>
    </ActionMenu>
    <ActionMenu :items="moreItems">
      <button class="entry phone-only"><Ellipsis />{{ t.more }}</button>
    </ActionMenu>
  </nav>
  <main ref="main" tabindex="-1"><slot /></main>
  <PasswordDialog v-if="isChangingPassword" @close="isChangingPassword = false" />
</template>

<style scoped>
main {
  padding: 0 0 var(--tab-bar-height) var(--sidebar-width);
}

nav {
  position: fixed;
  z-index: 10;
  display: flex;
  background: var(--surface-sunken);
}

.entry {
  display: flex;
  align-items: center;
  color: var(--muted);
  font-weight: 500;
  text-decoration: none;
}

.entry[aria-current] svg {
  color: var(--accent);
}

.skip-link {
  position: fixed;
  z-index: 70;
  inset: 12px auto auto 12px;
  padding: 10px 16px;
}

.skip-link:not(:focus) {
  translate: 0 -80px;
}

@media (min-width: 761px) {
  nav {
    inset: 0 auto 0 0;
    flex-direction: column;
    gap: 18px;
    width: var(--sidebar-width);
    padding: 22px 12px 12px;
    overflow-y: auto;
    border-right: 1px solid var(--border);
  }

  .brand {
    margin: 0 8px 6px;
  }

  .group {
    display: grid;
    gap: 2px;
  }

  .caption {
    padding: 0 12px 4px;
    color: var(--muted);
    font-size: 0.75rem;
  }

  .entry {
    gap: 11px;
    padding: 7px 12px;
    border-radius: var(--radius);
    text-align: start;
  }

  .entry:hover {
    background: var(--hover);
    color: var(--text);
  }

  .entry[aria-current] {
    background: var(--surface);
    box-shadow:
      0 0 0 1px var(--border),
      var(--shadow);
    color: var(--text);
  }

  .account {
    margin-top: auto;
    padding: 7px 8px;
  }

  .avatar {
    width: 28px;
    border-radius: 50%;
    background: var(--accent);
    color: var(--on-accent);
    font-size: var(--font-size-small);
    line-height: 28px;
    text-align: center;
    text-transform: uppercase;
  }
}

@media (max-width: 760px) {
  nav {
    inset: auto 0 0;
    height: var(--tab-bar-height);
    padding-bottom: env(safe-area-inset-bottom);
    border-top: 1px solid var(--border);
    background: var(--surface);
  }

  .group {
    display: contents;
  }

  .entry {
    flex: 1;
    flex-direction: column;
    justify-content: center;
    gap: 2px;
    font-size: 0.6875rem;
    outline-offset: -3px;
  }

  .entry svg {
    width: 21px;
    height: 21px;
  }

  .entry[aria-current] {
    color: var(--accent);
  }
}
</style>
