/** The cards feature's public interface. Its components are lazy-loaded. */

import { Highlighter } from "@lucide/vue";
import { defineAsyncComponent } from "vue";
import type { RouteRecordRaw } from "vue-router";
import type { NavigationEntry } from "@/shell/navigation";
import { t } from "./messages";

export const routes: RouteRecordRaw[] = [
  {
    path: "/cards",
    component: () => import("./CardsPage.vue"),
    props: ({ query }) => ({ documentId: query.document?.toString() }),
  },
  { path: "/cards/:cardId", component: () => import("./CardSourcePage.vue"), props: true },
];

export const navigationEntry: NavigationEntry = {
  to: "/cards",
  icon: Highlighter,
  label: () => t.title,
};

export const AnswerCards = defineAsyncComponent(() => import("./AnswerCards.vue"));
export const PageTextLayer = defineAsyncComponent(() => import("./viewer/PageTextLayer.vue"));
export const ViewerCards = defineAsyncComponent(() => import("./viewer/ViewerCards.vue"));
