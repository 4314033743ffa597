import { mountApp } from "./bootstrap";
import type { RouteLocationNormalized } from "vue-router";
import { routes as collectionRoutes } from "@/features/collections";
import LibraryPage from "@/features/library/LibraryPage.vue";
import SearchPage from "@/features/search/SearchPage.vue";
import MemberApp from "./MemberApp.vue";
import SourcePage from "@/features/source/SourcePage.vue";
import { routes as studyRoutes } from "@/features/study";

/** Passes only `names` as props: Vue would turn any other URL parameter into a DOM attribute. */
const pickRouteProps =
  (...names: string[]) =>
  ({ params, query }: RouteLocationNormalized) =>
    Object.fromEntries(names.map((name) => [name, (params[name] ?? query[name])?.toString()]));

mountApp(MemberApp, [
  { path: "/", redirect: "/search" },
  {
    path: "/search",
    component: SearchPage,
    props: pickRouteProps("q", "collection", "file", "folder", "more", "open"),
  },
  { path: "/library", component: LibraryPage },
  {
    path: "/library/note",
    component: () => import("@/features/notes/NotePage.vue"),
    props: pickRouteProps("collection", "folder", "file"),
  },
  {
    path: "/library/:fileId",
    component: SourcePage,
    props: pickRouteProps("fileId", "chunk", "page", "q"),
  },
  { path: "/agents", component: () => import("@/features/agents/AgentsPage.vue") },
  ...collectionRoutes,
  ...studyRoutes,
]);
