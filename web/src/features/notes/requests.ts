/** Loads and stores the versions of a note. */

import { unwrapBody, type Schemas } from "@/api/client";
import { getKnowledgeBaseApi } from "@/api/knowledgeBase";
import { getBaseName } from "@/features/library/paths";
import { fetchText, MAX_TEXT_BYTES } from "@/features/source/requests";
import { formatBytes } from "@/ui/format";
import { t } from "./messages";
import { isNote } from "./route";

/** A stored version of a note. */
export interface NoteVersion {
  file: Schemas["File"];
  /** Its lines end in "\n", like the value of a textarea. */
  text: string;
  lineEnding: string;
}

export const fetchFiles = async (collectionId: string) =>
  (await unwrapBody(getKnowledgeBaseApi(collectionId).GET(""))).files;

/** Returns the newest of `files` that matches `predicate`, even if it is not searchable yet. */
export const findNewestFile = (
  files: Schemas["File"][],
  predicate: (file: Schemas["File"]) => boolean,
) => files.filter(predicate).sort((a, b) => b.sequence - a.sequence)[0];

export async function fetchVersion(
  collectionId: string,
  storedFile: Schemas["File"],
): Promise<NoteVersion> {
  const file = { ...storedFile, collection_id: collectionId };
  const notEditableError = new Error(t.notEditable(file.filename, formatBytes(MAX_TEXT_BYTES)));
  if (!isNote(file)) throw notEditableError;
  const options = { params: { path: { file_id: file.id } }, parseAs: "text" } as const;
  const api = getKnowledgeBaseApi(collectionId);
  const original = await unwrapBody(api.GET("/files/{file_id}/content", options));
  // The preview decodes other encodings than UTF-8, but exists only once the file is ready.
  const text = /[\ufffd\0]/.test(original) ? await fetchText(file) : original;
  if (text === undefined) throw notEditableError;
  return {
    file,
    text: text.replace(/\r\n?/g, "\n"),
    lineEnding: /\r\n|\n/.exec(original)?.[0] ?? "\n",
  };
}

/** Returns the newest version of the document of `fileId`. */
export async function fetchNewestVersion(collectionId: string, fileId: string) {
  const params = { path: { file_id: fileId } };
  const file = await unwrapBody(
    getKnowledgeBaseApi(collectionId).GET("/files/{file_id}", { params }),
  );
  const files = await fetchFiles(collectionId);
  const newest = findNewestFile(files, ({ document_id }) => document_id === file.document_id);
  return fetchVersion(collectionId, newest ?? file);
}

/**
 * Stores `text` at `path` as UTF-8. The server answers 409 unless `base` is the newest version at
 * `path` or, without `base`, no file is there.
 */
export async function storeVersion(
  collectionId: string,
  path: string,
  text: string,
  base?: NoteVersion,
): Promise<NoteVersion> {
  const lineEnding = base?.lineEnding ?? "\n";
  const content = new Blob([text.replaceAll("\n", lineEnding)]);
  if (!text.trim()) throw new Error(t.empty);
  if (content.size > MAX_TEXT_BYTES) throw new Error(t.tooLong(formatBytes(MAX_TEXT_BYTES)));
  const form = new FormData();
  form.append("paths", path);
  form.append("expected_versions", base?.file.id ?? "none");
  form.append("files", content, getBaseName(path));
  const { accepted, files } = await unwrapBody(
    getKnowledgeBaseApi(collectionId).POST("/files", {
      params: { query: { queue: true, replace: true } },
      body: { files: [] },
      bodySerializer: () => form,
    }),
  );
  const file = files.find(({ id }) => id === accepted[0]?.id);
  // The server stores equal content once, so it has kept the other file and changed nothing.
  if (file?.path !== path) throw new Error(t.duplicate(file?.path ?? ""));
  return { file, text, lineEnding };
}
