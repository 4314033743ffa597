/** Operations on file paths. Their separator is "/", and the top-level directory is "". */

export const getParentPath = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));

export const getBaseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const joinPaths = (...paths: string[]) => paths.filter(Boolean).join("/");

/** True if `path` is in `directory`, at any depth. */
export const isInDirectory = (path: string, directory: string) =>
  !directory || path.startsWith(`${directory}/`);

/** `path` must be in `directory`. */
export const getRelativePath = (path: string, directory: string) =>
  directory ? path.slice(directory.length + 1) : path;

/** Returns "a", "a/b" and "a/b/c" for "a/b/c". */
export const listPathPrefixes = (path: string) =>
  path ? path.split("/").map((_, depth, names) => names.slice(0, depth + 1).join("/")) : [];

/** Returns every directory that contains one of `files`, at any depth. */
export const listDirectories = (files: { path: string }[]) => [
  ...new Set(files.flatMap(({ path }) => listPathPrefixes(getParentPath(path)))),
];

/** Converts a typed path to the form that the server stores, so that the two can be compared. */
export const normalizePath = (text: string) =>
  text
    .replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, "")
    .normalize("NFC")
    .split(/[/\\]/)
    .map((name) => name.trim())
    .filter((name) => name && name !== ".")
    .join("/");
