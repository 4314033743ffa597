/** Derives the outcome of each selected file from the library's current state. */

import { translateError } from "@/api/translation";
import type { Schemas } from "@/api/client";
import type { LibraryFile } from "@/features/library/state";

export interface Omission {
  path: string;
  reason: string;
  /** Set if the file was not received and a retry may succeed. */
  file?: File;
  /**
   * Set if the request got no response, in which case the server may still have stored the file.
   */
  request?: { path: string; previousIds: Set<string> };
}

/** The server's response for a file that was sent. */
export type Receipt = Pick<Schemas["Accepted"], "id" | "outcome">;

export function buildReport(receipts: Receipt[], omitted: Omission[], entries: LibraryFile[]) {
  const entriesById = new Map(entries.map((entry) => [entry.id, entry]));
  const outcomes = new Map(receipts.map(({ id, outcome }) => [id, outcome]));
  const omissions: Omission[] = [];
  for (const omission of omitted) {
    const storedEntry = findStoredEntry(omission, entries);
    if (!storedEntry) omissions.push(omission);
    else if (!outcomes.has(storedEntry.id)) outcomes.set(storedEntry.id, "added");
  }
  const counts = { addedCount: 0, restoredCount: 0, retryingCount: 0 };
  const failures: Omission[] = [];
  for (const [id, outcome] of outcomes) {
    const entry = entriesById.get(id);
    if (entry?.status === "failed") {
      failures.push({ path: entry.path, reason: translateError(entry) });
    } else if (outcome === "restored") counts.restoredCount++;
    else if (outcome !== "retried" || entry?.status === "ready") counts.addedCount++;
    else if (entry) counts.retryingCount++;
  }
  return { ...counts, failures, omissions, unsent: omissions.filter(({ file }) => file) };
}

function findStoredEntry({ file, request }: Omission, entries: LibraryFile[]) {
  if (!request) return undefined;
  return entries.find(
    ({ id, path, size_bytes }) =>
      path === request.path && size_bytes === file?.size && !request.previousIds.has(id),
  );
}
