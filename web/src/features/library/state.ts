import { inject, provide, type InjectionKey } from "vue";
import type { Schemas } from "@/api/client";
import { getKnowledgeBaseApi } from "@/api/knowledgeBase";
import { useResource, type Resource } from "@/api/requests";

export type LibraryFile = Schemas["File"] & { collection_id: string };
export type FileRef = Pick<LibraryFile, "id" | "collection_id">;
export type LibraryState = Omit<Schemas["State"], "files"> & { files: LibraryFile[] };
/** The polled state of one collection's files. */
export type Library = Resource<LibraryState> & { readonly collectionId: string };

const LIBRARY_KEY: InjectionKey<Library> = Symbol();

export const isUnfinished = ({ status }: Schemas["File"]) =>
  status === "queued" || status === "building";

/** A long file is searchable by keywords before it is ready. */
export const isSearchable = (file?: Schemas["File"]) =>
  !!file && (file.status === "ready" || file.index_count > 0);

export const hasPendingJobs = (state: LibraryState) =>
  state.rebuilding || state.files.some(isUnfinished);

/** Polls the state of `collectionId`. `getPollDelay` returns milliseconds. */
export function createLibrary(
  collectionId: string,
  getPollDelay: (state: LibraryState) => number,
): Library {
  const api = getKnowledgeBaseApi(collectionId);
  let cached: { etag: string; state: LibraryState } | undefined;
  const resource = useResource(
    async (signal) => {
      const previous = cached;
      const params = { header: { "if-none-match": previous?.etag } };
      const { data, response } = await api.GET("", { params, signal });
      const files = data?.files.map((file) => ({ ...file, collection_id: collectionId })) ?? [];
      const etag = response.headers.get("ETag") ?? "";
      cached = data ? { etag, state: { ...data, files } } : previous;
      if (!cached) throw new Error(response.statusText);
      return cached.state;
    },
    { poll: getPollDelay },
  );
  return Object.assign(resource, { collectionId });
}

/** Makes `library` the result of `useLibrary` in all descendant components. */
export const provideLibrary = (library: Library) => provide(LIBRARY_KEY, library);

/** Returns the personal library, unless an ancestor component displays another collection. */
export const useLibrary = () => inject(LIBRARY_KEY) as Library;
