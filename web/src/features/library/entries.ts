/** The rows of the file list: files, and directories that stand for all files in them. */

import { t } from "./messages";
import { getRelativePath, joinPaths } from "./paths";
import { isUnfinished, type LibraryFile } from "./state";

export interface ListEntry {
  key: string;
  path: string;
  /** Undefined for a directory. */
  file?: LibraryFile;
  /** The file itself, or the files in the directory at any depth. */
  files: LibraryFile[];
}

export const createFileEntry = (file: LibraryFile): ListEntry => ({
  key: file.id,
  path: file.path,
  file,
  files: [file],
});

/** Returns the subdirectories of `directory`, then its own files. Both keep the order of `files`. */
export function groupByDirectory(files: LibraryFile[], directory: string): ListEntry[] {
  const groups = Map.groupBy(files, ({ path }) => {
    const [name = "", ...rest] = getRelativePath(path, directory).split("/");
    return rest.length ? joinPaths(directory, name) : "";
  });
  const subdirectories = [...groups].flatMap(([path, files]) =>
    path ? { key: `${path}/`, path, files } : [],
  );
  return [...subdirectories, ...(groups.get("") ?? []).map(createFileEntry)];
}

export const filterFailed = (files: LibraryFile[]) =>
  files.filter(({ status }) => status === "failed");

/** Returns a text such as "12 files · 2 in progress · 1 failed". */
export function summarizeFiles(files: LibraryFile[]): string {
  const [processingCount, failedCount] = [
    files.filter(isUnfinished).length,
    filterFailed(files).length,
  ];
  const parts = [
    t.fileCount(files.length),
    processingCount && t.processingCount(processingCount),
    failedCount && t.failedCount(failedCount),
  ];
  return parts.filter(Boolean).join(" · ");
}
