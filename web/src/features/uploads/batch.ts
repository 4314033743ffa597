import { validateResponse, type Schemas } from "@/api/client";
import { getKnowledgeBaseUrl } from "@/api/knowledgeBase";
import { session } from "@/api/session";
import type { LocalFile, PlannedUpload } from "./planner";
import type { SelectedFile } from "./selection";

export type Upload = PlannedUpload<Required<SelectedFile> & LocalFile>;

// Bounds the bytes that are sent again when one file of a batch is rejected.
const MAX_BATCH_BYTES = 16 << 20;

/**
 * Returns how many leading uploads of `waiting` fit in one request: at least 1, unless the quota is
 * exhausted.
 */
export function computeBatchSize(waiting: Upload[], state: Schemas["State"]): number {
  const { limits } = state;
  const isReplacement = !!waiting[0]?.replaces;
  const remainingFiles = isReplacement ? Infinity : limits.max_user_files - state.file_count;
  const remainingBytes = isReplacement ? Infinity : limits.max_user_bytes - state.used_bytes;
  const maxBytes = Math.min(MAX_BATCH_BYTES, limits.max_batch_bytes);
  let [count, bytes] = [0, 0];
  for (const upload of waiting.slice(
    0,
    Math.max(0, Math.min(remainingFiles, limits.max_batch_files)),
  )) {
    bytes += upload.source.file.size;
    if (
      !!upload.replaces !== isReplacement ||
      bytes > remainingBytes ||
      (count && bytes > maxBytes)
    )
      break;
    count++;
  }
  return count;
}

/**
 * Returns the response body, or the Retry-After seconds on HTTP 429. Uses XMLHttpRequest because
 * `fetch` reports no upload progress.
 */
export async function sendBatch(
  collectionId: string,
  batch: Upload[],
  signal: AbortSignal,
  onProgress: (bytes: number) => void,
): Promise<Schemas["Uploaded"] | number> {
  signal.throwIfAborted();
  const form = new FormData();
  for (const { source, path, replaces } of batch) {
    if (replaces) form.append("replaces", replaces);
    form.append("paths", path);
    form.append("files", source.file, path.split("/").at(-1));
  }
  const token = session.value?.token;
  const request = new XMLHttpRequest();
  const route = `/files?queue=true&replace=${!!batch[0]?.replaces}`;
  request.open("POST", getKnowledgeBaseUrl(collectionId) + route);
  request.setRequestHeader("Authorization", `Bearer ${token}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded }) => onProgress(loaded);
  signal.onabort = () => request.abort();
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(form);
  });
  signal.throwIfAborted();
  if (request.status === 429) return Number(request.getResponseHeader("Retry-After")) || 1;
  validateResponse(token, request.status, request.response);
  return request.response;
}
