import "@/ui/styles/tokens.css";
import "@/ui/styles/base.css";
import "@/ui/styles/utilities.css";
import { createApp, type Component } from "vue";
import { createRouter, createWebHashHistory, type RouteRecordRaw } from "vue-router";
import { onAccountChange, session, sessionExpired } from "@/api/session";
import { showToast } from "@/ui/toasts";
import AppRoot from "./AppRoot.vue";
import { t } from "./messages";

/** The pages that need no session. */
const publicRoutes = [
  { path: "/setup", component: () => import("@/features/account/SetupPage.vue") },
  { path: "/activate", component: () => import("@/features/account/ActivationPage.vue") },
  { path: "/sign-on", component: () => import("@/features/account/SignOnPage.vue") },
].map((route) => ({ ...route, meta: { isPublic: true } }));

/** Mounts the app. It renders `page` when there is a session, and the login page otherwise. */
export function mountApp(page: Component, routes: RouteRecordRaw[]): void {
  const router = createRouter({
    history: createWebHashHistory(),
    routes: [
      ...routes,
      ...publicRoutes,
      { path: "/device/:code", component: () => import("@/features/account/DevicePage.vue") },
      { path: "/:unknown(.*)", redirect: "/" },
    ],
    scrollBehavior: (to, from, savedPosition) =>
      savedPosition ?? (to.path !== from.path && { top: 0 }),
  });
  router.onError(() => showToast(t.pageLoadFailed, "danger"));
  // The URL may contain the previous user's search query. It outlasts an expired session, so that
  // a bookmark still opens once the same user has logged in again.
  let previousUserId = session.value?.user.id;
  onAccountChange(() => {
    const userId = session.value?.user.id;
    if (!userId && sessionExpired.value) return;
    if (previousUserId && userId !== previousUserId) router.replace("/");
    previousUserId = userId;
  });
  createApp(AppRoot, { page }).use(router).mount("#root");
}
