/** The routes of the collection pages, which are lazy-loaded as one chunk. */

import { useRouter, type RouteRecordRaw } from "vue-router";
import { session } from "@/api/session";
import { createStoredRef } from "@/ui/storage";

const PENDING_INVITATION_TTL_MS = 60 * 60 * 1000;

/** An invitation that was opened without a session. Activation and single sign-on change the URL. */
export const pendingInvitation = createStoredRef<{ code: string; openedAt: number } | null>(
  "pendingInvitation",
  null,
);

const lazyLoadPage = (name: keyof typeof import("./pages")) => async () =>
  (await import("./pages"))[name];

const buildJoinRoute = (code: string) => `/join/${encodeURIComponent(code)}`;

export const routes: RouteRecordRaw[] = [
  { path: "/collections", component: lazyLoadPage("CollectionListPage") },
  {
    path: "/collections/:collectionId/:section(members|word-lists)?",
    component: lazyLoadPage("CollectionPage"),
    props: true,
  },
  {
    path: "/join/:code",
    component: lazyLoadPage("JoinPage"),
    props: true,
    beforeEnter({ params }) {
      const invitation = { code: String(params.code), openedAt: Date.now() };
      if (!session.value) pendingInvitation.value = invitation;
    },
  },
];

/** Opens the join page of `pendingInvitation`. Call it in a component's setup, after a login. */
export function resumeInvitation(): void {
  const invitation = pendingInvitation.value;
  if (invitation && Date.now() - invitation.openedAt < PENDING_INVITATION_TTL_MS)
    useRouter().replace(buildJoinRoute(invitation.code));
  else pendingInvitation.value = null;
}
