/** Validates and hashes the selected files before the upload. */

import type { Schemas } from "@/api/client";
import { getExtension } from "@/features/library/fileTypes";
import { formatBytes } from "@/ui/format";
import { t } from "./messages";
import type { SelectedFile } from "./selection";
import type { Omission } from "./report";

export interface HashedFile extends Required<SelectedFile> {
  /** Empty if no file in the library has its size. */
  sha256: string;
}

export async function inspectFiles(
  selectedFiles: SelectedFile[],
  state: Schemas["State"],
  signal: AbortSignal,
) {
  const [files, invalid] = [[] as HashedFile[], [] as Omission[]];
  const sizes = new Set(state.files.map((file) => file.size_bytes));
  for (const { file, path } of selectedFiles) {
    signal.throwIfAborted();
    const reason = file ? validateFile(file, state.limits) : t.unreadable;
    if (!file || reason) {
      invalid.push({ path, reason });
      continue;
    }
    const sha256 = sizes.has(file.size) ? await computeSha256(file).catch(() => "") : "";
    files.push({ file, path, sha256 });
  }
  return { files, invalid };
}

/** Returns the reason why the server would reject `file`, or an empty string. */
function validateFile(file: File, limits: Schemas["Limits"]): string {
  const extensions = [...limits.extensions, ...limits.code_extensions];
  if (!extensions.includes(getExtension(file.name))) return t.unsupported;
  if (file.size > limits.max_file_bytes) return t.tooLarge(formatBytes(limits.max_file_bytes));
  return file.size ? "" : t.empty;
}

/** Avoids `crypto.subtle`, which is unavailable over plain HTTP and cannot hash incrementally. */
async function computeSha256(file: File): Promise<string> {
  const hash = (await import("@noble/hashes/sha2.js")).sha256.create();
  const chunkBytes = 1 << 20;
  for (let start = 0; start < file.size; start += chunkBytes) {
    hash.update(new Uint8Array(await file.slice(start, start + chunkBytes).arrayBuffer()));
  }
  return [...hash.digest()].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
