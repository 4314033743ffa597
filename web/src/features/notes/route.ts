import type { RouteLocationRaw } from "vue-router";
import { getExtension } from "@/features/library/fileTypes";
import type { FileRef, LibraryFile } from "@/features/library/state";
import { MAX_TEXT_BYTES } from "@/features/source/requests";

const PATH = "/library/note";

/** True if the editor can open `file`. */
export const isNote = ({ filename, size_bytes }: LibraryFile) =>
  ["md", "txt"].includes(getExtension(filename)) && size_bytes <= MAX_TEXT_BYTES;

export const buildEditRoute = (file: FileRef): RouteLocationRaw => ({
  path: PATH,
  query: { collection: file.collection_id, file: file.id },
});

export const buildNewNoteRoute = (collectionId: string, directory: string): RouteLocationRaw => ({
  path: PATH,
  query: { collection: collectionId, folder: directory || undefined },
});
