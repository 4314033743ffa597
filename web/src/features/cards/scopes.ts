/** The collections and directories by which cards are listed and reviewed. */

import { computed, reactive, type WatchSource } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useResource } from "@/api/requests";
import { getTimeZone } from "@/features/study/time";
import { t } from "./messages";

type Scope = Schemas["CardScope"];

/** A key is a collection id, a slash and a directory. Any other value selects no scope. */
export function parseScopeKey(key: string): { collectionId?: string; directory?: string } {
  const [, collectionId, directory] = /^(\w+)\/(.*)$/s.exec(key) ?? [];
  return { collectionId, directory };
}

function formatScope({ collectionKind, collectionName, directory }: Scope): string {
  const name = collectionKind === "shared" ? collectionName : t.collectionNames[collectionKind];
  return directory ? `${name} / ${directory}` : name;
}

/** `options` maps each scope's key to its name and its `countField`. */
export function useScopes(countField: "cardCount" | "dueCount", watch?: WatchSource) {
  const scopes = useResource(
    (signal) => {
      const params = { query: { timeZone: getTimeZone() } };
      return unwrapData(api.GET("/api/v1/card-scopes", { params, signal }));
    },
    { watch },
  );
  const options = computed<Record<string, string>>(() =>
    Object.fromEntries(
      (scopes.data?.items ?? []).map((scope) => [
        `${scope.collectionId}/${scope.directory}`,
        `${formatScope(scope)} (${scope[countField]})`,
      ]),
    ),
  );
  const hasCards = computed(() => !!scopes.data?.items.length);
  return reactive({ options, hasCards, reload: scopes.reload });
}
