/** The user's collections and the files of each. */

import { computed, effectScope, inject, provide, shallowReactive, watch } from "vue";
import type { EffectScope, InjectionKey } from "vue";
import { api, unwrapBody, type Schemas } from "@/api/client";
import { hasStatus } from "@/api/errors";
import { getPersonalCollectionId } from "@/api/knowledgeBase";
import { useResource } from "@/api/requests";
import { createLibrary, hasPendingJobs, provideLibrary } from "@/features/library/state";
import type { Library } from "@/features/library/state";

export type Collection = Schemas["Collection"];

// A whole class polls each of its collections, so those are polled less often.
const POLL_DELAYS_MS = { busy: 500, personal: 5000, busyReadOnly: 5000, shared: 30_000 };

function createCollectionStore() {
  const personal = createLibrary(getPersonalCollectionId(), (state) =>
    hasPendingJobs(state) ? POLL_DELAYS_MS.busy : POLL_DELAYS_MS.personal,
  );
  const list = useResource(
    async (signal) => (await unwrapBody(api.GET("/api/collections", { signal }))).items,
    { poll: () => POLL_DELAYS_MS.shared },
  );
  const getCollection = (id?: string) => list.data?.find((collection) => collection.id === id);
  const canEdit = (id: string) =>
    id === personal.collectionId || (getCollection(id)?.role ?? "reader") !== "reader";

  function createSharedLibrary(id: string): Library {
    const library = createLibrary(id, (state) => {
      if (!hasPendingJobs(state)) return POLL_DELAYS_MS.shared;
      return canEdit(id) ? POLL_DELAYS_MS.busy : POLL_DELAYS_MS.busyReadOnly;
    });
    // The collection was deleted, or the user was removed from it.
    watch(
      () => library.error,
      (error) => hasStatus(error, 404) && list.reload(),
    );
    return library;
  }

  const parentScope = effectScope();
  const shared = shallowReactive(new Map<string, { library: Library; scope: EffectScope }>());
  function synchronizeLibraries() {
    for (const [id, { scope }] of shared) {
      if (getCollection(id)) continue;
      scope.stop();
      shared.delete(id);
    }
    for (const { id, kind } of list.data ?? []) {
      const scope = kind !== "personal" && !shared.has(id) && parentScope.run(() => effectScope());
      if (scope) scope.run(() => shared.set(id, { library: createSharedLibrary(id), scope }));
    }
  }
  watch(() => list.data, synchronizeLibraries, { flush: "sync" });

  const libraries = computed(() => [
    personal,
    ...[...shared.values()].map(({ library }) => library),
  ]);
  const files = computed(() => libraries.value.flatMap(({ data }) => data?.files ?? []));
  const getLibrary = (id?: string) => libraries.value.find((item) => item.collectionId === id);

  /** Reloads the list, and the files of every collection but the personal one. */
  async function reloadShared() {
    await list.reload();
    await Promise.all([...shared.values()].map(({ library }) => library.reload()));
  }

  return {
    list,
    personal,
    libraries,
    /** The collections to offer for searching and browsing: all but an empty shared library. */
    offered: computed(() =>
      (list.data ?? []).filter(
        ({ id, kind }) => kind !== "library" || getLibrary(id)?.data?.file_count,
      ),
    ),
    /** The states of the collections that the user owns, which share one quota. */
    ownedStates: computed(() =>
      libraries.value.flatMap(({ collectionId, data }) =>
        collectionId === personal.collectionId || getCollection(collectionId)?.role === "owner"
          ? (data ?? [])
          : [],
      ),
    ),
    getCollection,
    getLibrary,
    /** Returns the file `fileId`, in whichever collection it is. */
    findFile: (fileId?: string) => files.value.find(({ id }) => id === fileId),
    canEdit,
    reloadShared,
    reload: () => Promise.all([personal.reload(), reloadShared()]),
  };
}

export type CollectionStore = ReturnType<typeof createCollectionStore>;
const COLLECTIONS_KEY: InjectionKey<CollectionStore> = Symbol();

export function provideCollections(): CollectionStore {
  const collections = createCollectionStore();
  provide(COLLECTIONS_KEY, collections);
  provideLibrary(collections.personal);
  return collections;
}

export const useCollections = () => inject(COLLECTIONS_KEY) as CollectionStore;
