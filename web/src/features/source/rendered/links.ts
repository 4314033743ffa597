import type { LibraryFile } from "@/features/library/state";

export const isExternalAddress = (address: string) => /^(https?:\/\/|mailto:)/i.test(address);

/**
 * Returns the ready file that `address` in the document at `documentPath` refers to. If no file has
 * that path, a top-level file of that name is used: files that are added one by one lose their
 * directory.
 */
export function findLinkedFile(
  files: LibraryFile[],
  documentPath: string,
  address: string,
): LibraryFile | undefined {
  if (!address || /^(#|\/\/|[a-z][a-z\d+.-]+:)/i.test(address)) return undefined;
  const baseUrl = `file:///${documentPath.split("/").map(encodeURIComponent).join("/")}`;
  let path: string;
  try {
    const { pathname } = new URL(address.replaceAll("%5C", "/"), baseUrl);
    path = decodeURIComponent(pathname).slice(1).normalize();
  } catch {
    return undefined;
  }
  const candidates = files.filter(
    ({ filename, status }) => status === "ready" && filename === path.split("/").at(-1),
  );
  return (
    candidates.find((file) => file.path === path) ??
    candidates.find((file) => file.path === file.filename)
  );
}
