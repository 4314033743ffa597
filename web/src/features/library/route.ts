import type { RouteLocationRaw } from "vue-router";
import { getPersonalCollectionId } from "@/api/knowledgeBase";

/** Returns the route that lists the files of `directory` in `collectionId`. */
export function buildLibraryRoute(collectionId: string, directory = ""): RouteLocationRaw {
  const isPersonal = collectionId === getPersonalCollectionId();
  const path = isPersonal ? "/library" : `/collections/${encodeURIComponent(collectionId)}`;
  return { path, query: { folder: directory || undefined } };
}
