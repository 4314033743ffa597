/** Pure upload planning. It has no imports, so that Node runs it in the property test. */

/** One version of a document. A document has several while a replacement is pending or failed. */
export interface Entry {
  document_id: string;
  sequence: number;
  path: string;
  sha256: string;
  status: string;
}

export interface LocalFile {
  path: string;
  /** Empty if no entry can have the same content. */
  sha256: string;
}

/** A file that may be a new version of one of `candidates`, each a document's newest entry. */
export interface Conflict<F, E> {
  file: F;
  candidates: E[];
}

export interface PlannedUpload<F> {
  source: F;
  path: string;
  /** The `document_id` that it replaces, or empty. */
  replaces: string;
}

/** For a conflict: the candidate to replace, "add" as a new document, or "skip". */
export type Decision<E> = E | "add" | "skip";

export interface Plan<F, E> {
  /** Must be sent in this order. */
  uploads: PlannedUpload<F>[];
  duplicates: { file: F; entry: E }[];
  skipped: F[];
}

const getFilename = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** True for exam.txt and lab/week1/exam.txt, in either order. */
const isSuffixMatch = (first: string, second: string) =>
  first.endsWith(`/${second}`) || second.endsWith(`/${first}`);

function indexEntries<E extends Entry>(entries: E[]) {
  const ascending = entries.toSorted((a, b) => a.sequence - b.sequence);
  const newestEntries = new Map(ascending.map((entry) => [entry.document_id, entry]));
  // An older version is about to be erased, so its content does not count as stored.
  const entriesBySha256 = new Map(
    [...newestEntries.values()].map((entry) => [entry.sha256, entry]),
  );
  return { newestEntries, entriesBySha256 };
}

export function findConflicts<F extends LocalFile, E extends Entry>(
  files: F[],
  entries: E[],
): Conflict<F, E>[] {
  const { newestEntries, entriesBySha256 } = indexEntries(entries);
  const byFilename = new Map<string, E[]>();
  for (const entry of entries) {
    const filename = getFilename(entry.path);
    byFilename.set(filename, (byFilename.get(filename) ?? []).concat(entry));
  }
  const paths = new Set(files.map((file) => file.path));
  // A document that the selection contains unchanged is not the old version of another file.
  const unchangedIds = new Set(
    files.flatMap(({ path, sha256 }) => {
      const entry = entriesBySha256.get(sha256);
      const isSameFile = entry && (entry.path === path || isSuffixMatch(entry.path, path));
      return isSameFile ? [entry.document_id] : [];
    }),
  );
  return files.flatMap((file) => {
    if (entriesBySha256.has(file.sha256)) return [];
    const sameNameEntries = byFilename.get(getFilename(file.path)) ?? [];
    const exactMatches = sameNameEntries.filter(({ path }) => path === file.path);
    const suffixMatches = sameNameEntries.filter(
      ({ path, document_id }) =>
        isSuffixMatch(path, file.path) && !paths.has(path) && !unchangedIds.has(document_id),
    );
    const documentIds = new Set(
      (exactMatches.length ? exactMatches : suffixMatches).map((item) => item.document_id),
    );
    const candidates = [...documentIds].flatMap((id) => newestEntries.get(id) ?? []);
    return candidates.length ? [{ file, candidates }] : [];
  });
}

/** `decisions` has a key for the file of each conflict. */
export function planUploads<F extends LocalFile, E extends Entry>(
  files: F[],
  entries: E[],
  decisions: Map<F, Decision<E>>,
): Plan<F, E> {
  const { entriesBySha256 } = indexEntries(entries);
  const plan: Plan<F, E> = { uploads: [], duplicates: [], skipped: [] };
  const usedPaths = new Set(entries.map((entry) => entry.path));
  const replacedIds = new Set<string>();
  const additions: F[] = [];
  for (const file of files) {
    const decision = decisions.get(file) ?? "add";
    if (decision === "skip") plan.skipped.push(file);
    else if (decision === "add" || replacedIds.has(decision.document_id)) additions.push(file);
    else {
      const path = decision.path.endsWith(`/${file.path}`) ? decision.path : file.path;
      plan.uploads.push({ source: file, path, replaces: decision.document_id });
      replacedIds.add(decision.document_id);
      usedPaths.add(path);
    }
  }
  const selectedPaths = new Set(files.map((file) => file.path));
  // Additions follow replacements, so that the server keeps a copy of content that a replacement
  // will delete.
  for (const file of additions) {
    const match = entriesBySha256.get(file.sha256);
    const entry = match && !replacedIds.has(match.document_id) ? match : undefined;
    if (entry && entry.status !== "failed") {
      plan.duplicates.push({ file, entry });
      continue;
    }
    let { path } = file;
    if (entry?.path !== path && usedPaths.has(path)) {
      path = findUnusedPath(path, (other) => usedPaths.has(other) || selectedPaths.has(other));
    }
    plan.uploads.push({ source: file, path, replaces: "" });
    usedPaths.add(path);
  }
  return plan;
}

/** The uploads that the server would report as duplicates of a version of `documentId`. */
export function findCopies<F extends LocalFile>(
  uploads: PlannedUpload<F>[],
  entries: Entry[],
  documentId: string,
): PlannedUpload<F>[] {
  const hashes = new Set(entries.filter((e) => e.document_id === documentId).map((e) => e.sha256));
  return uploads.filter(({ source, replaces }) => !replaces && hashes.has(source.sha256));
}

/** Appends the first unused number to the filename of `path`, as in "exam (2).txt". */
export function findUnusedPath(path: string, isUsed: (path: string) => boolean): string {
  for (let number = 2; ; number++) {
    const numbered = path.replace(/(\.[^./]*)?$/, ` (${number})$1`);
    if (!isUsed(numbered)) return numbered;
  }
}
