import { computed } from "vue";
import { useCollections } from "@/features/collections/state";

/** What a search or a question covers. */
export interface SearchScope {
  collectionIds: string[];
  file?: string;
  folder?: string;
}

/** Returns the fields of a search or answer request that restrict it to `scope`. */
export const buildScopeFields = ({ collectionIds, file, folder }: SearchScope) => ({
  collection_ids: collectionIds,
  file_ids: file ? [file] : undefined,
  folder,
});

/** Selects the collection `getCollectionId()` or, if the user has no such collection, all. */
export function useSearchedCollections(getCollectionId: () => string | undefined) {
  const { list, getCollection, getLibrary } = useCollections();
  const selectedId = computed(() => getCollection(getCollectionId())?.id);
  /** Empty until the list of collections has loaded. */
  const collectionIds = computed(() =>
    selectedId.value ? [selectedId.value] : (list.data ?? []).map(({ id }) => id).sort(),
  );
  const files = computed(() =>
    collectionIds.value.flatMap((id) => getLibrary(id)?.data?.files ?? []),
  );
  return { selectedId, collectionIds, files };
}
