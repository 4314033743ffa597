/** The study feature's route and navigation entry for the admin app. */

import { BookA } from "@lucide/vue";
import type { RouteRecordRaw } from "vue-router";
import type { NavigationEntry } from "@/shell/navigation";
import { titles } from "./titles";

export const dictionariesRoute: RouteRecordRaw = {
  path: "/dictionaries",
  component: () => import("./dictionaries/DictionariesPage.vue"),
};

export const dictionariesEntry: NavigationEntry = {
  to: "/dictionaries",
  icon: BookA,
  label: () => titles.dictionaries,
};
