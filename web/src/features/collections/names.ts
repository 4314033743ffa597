/** The texts about collections that every page needs. The rest are loaded with their pages. */

import type { Schemas } from "@/api/client";
import { getPersonalCollectionId } from "@/api/knowledgeBase";
import { defineMessages } from "@/ui/i18n";

export const SHARED_LIBRARY_ID = "library";

export const names = defineMessages({
  en: { collections: "Collections", personal: "Mine", library: "Shared library" },
  zh: { collections: "合集", personal: "我的", library: "公共资料库" },
});

export const getCollectionName = ({ kind, name }: Schemas["Collection"]) =>
  kind === "shared" ? name : names[kind];

/** Returns the path of `result`, after its collection's name unless that is the personal one. */
export function formatQualifiedPath(
  result: Pick<Schemas["SearchHit"], "collection_id" | "collection_name" | "path">,
): string {
  if (result.collection_id === getPersonalCollectionId()) return result.path;
  const isLibrary = result.collection_id === SHARED_LIBRARY_ID;
  return `${isLibrary ? names.library : result.collection_name} · ${result.path}`;
}
