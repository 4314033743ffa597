/** Renames and moves files and directories. */

import { unwrapBody, type Schemas } from "@/api/client";
import { getKnowledgeBaseApi } from "@/api/knowledgeBase";
import type { ListEntry } from "./entries";
import { t } from "./messages";
import { getRelativePath, isInDirectory, joinPaths } from "./paths";
import type { Library } from "./state";

export interface Move {
  entry: ListEntry;
  newPath: string;
}

/** Returns the new path of each of `files` that `moves` affect. Throws if one cannot be moved. */
function planMoves(moves: Move[], files: Schemas["File"][]): Map<Schemas["File"], string> {
  const newPaths = new Map<Schemas["File"], string>();
  for (const { entry, newPath } of moves.filter((move) => move.newPath !== move.entry.path)) {
    for (const file of files) {
      if (file.document_id === entry.file?.document_id) newPaths.set(file, newPath);
      else if (!entry.file && isInDirectory(file.path, entry.path))
        newPaths.set(file, joinPaths(newPath, getRelativePath(file.path, entry.path)));
    }
  }
  const usedPaths = new Set(files.filter((file) => !newPaths.has(file)).map(({ path }) => path));
  const versions = Map.groupBy(files, (file) => file.document_id);
  for (const [file, path] of newPaths) {
    // The server would separate the moved version from its document.
    if (versions.get(file.document_id)?.length !== 1) throw new Error(t.beingReplaced(file.path));
    if (usedPaths.has(path)) throw new Error(t.pathInUse(path));
    usedPaths.add(path);
  }
  return newPaths;
}

/**
 * Checks all of `moves` against the current files, then sends one request for each file. After a
 * failure, the same call moves the remaining files.
 */
export async function applyMoves(library: Library, moves: Move[]): Promise<void> {
  const api = getKnowledgeBaseApi(library.collectionId);
  try {
    const { files } = await unwrapBody(api.GET(""));
    for (const [{ id }, path] of planMoves(moves, files)) {
      await api.PATCH("/files/{file_id}", { params: { path: { file_id: id } }, body: { path } });
    }
  } finally {
    await library.reload();
  }
}
