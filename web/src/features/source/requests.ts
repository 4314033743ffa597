/** Requests for the source viewer. Only a notebook's original is downloaded. */

import { unwrapBody } from "@/api/client";
import { hasStatus } from "@/api/errors";
import { getKnowledgeBaseApi } from "@/api/knowledgeBase";
import type { FileRef, LibraryFile } from "@/features/library/state";

// The server cuts a text preview at the last character boundary before 512 KiB.
export const MAX_TEXT_BYTES = 512 * 1024 - 4;
const MAX_NOTEBOOK_BYTES = 16 * 1024 * 1024;

const getApi = (file: FileRef) => getKnowledgeBaseApi(file.collection_id);

/**
 * Returns the current version of `fileId`'s document, from the first of `collectionIds` that has it.
 * Returns undefined if it was deleted.
 */
export async function resolveFile(
  fileId: string,
  collectionIds: string[],
  signal?: AbortSignal,
): Promise<FileRef | undefined> {
  const options = { params: { path: { file_id: fileId } }, signal };
  for (const collectionId of collectionIds) {
    try {
      const api = getKnowledgeBaseApi(collectionId);
      const { id } = await unwrapBody(api.GET("/files/{file_id}", options));
      return { id, collection_id: collectionId };
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
  return undefined;
}

export function fetchPassages(
  file: FileRef,
  query: { around?: string; page?: number; before: number; after: number; q?: string },
  signal?: AbortSignal,
) {
  const params = { path: { file_id: file.id }, query };
  return unwrapBody(getApi(file).GET("/files/{file_id}/passages", { params, signal }));
}

/** Fetches a rendered page or slide or, without `page`, a downscaled image. The browser caches both. */
export async function fetchImage(file: FileRef, page?: number, signal?: AbortSignal) {
  const options = { parseAs: "blob", signal } as const;
  const { data, response } = await (page
    ? getApi(file).GET("/files/{file_id}/pages/{page}", {
        params: { path: { file_id: file.id, page } },
        ...options,
      })
    : getApi(file).GET("/files/{file_id}/preview", {
        params: { path: { file_id: file.id } },
        ...options,
      }));
  return { blob: data as Blob, page, pageCount: Number(response.headers.get("X-Page-Count")) };
}

/** Fetches the decoded text of `file`. Returns undefined if a preview does not hold all of it. */
export async function fetchText(file: LibraryFile, signal?: AbortSignal) {
  if (file.size_bytes > MAX_TEXT_BYTES) return undefined;
  const options = { params: { path: { file_id: file.id } }, parseAs: "blob", signal } as const;
  const blob = await unwrapBody(getApi(file).GET("/files/{file_id}/preview", options));
  return blob.size > MAX_TEXT_BYTES ? undefined : blob.text();
}

/** Fetches the JSON text of the notebook `file`. Returns undefined if it is too large. */
export async function fetchNotebook(file: LibraryFile, signal?: AbortSignal) {
  if (file.size_bytes > MAX_NOTEBOOK_BYTES) return undefined;
  const options = { params: { path: { file_id: file.id } }, parseAs: "text", signal } as const;
  return unwrapBody(getApi(file).GET("/files/{file_id}/content", options));
}
