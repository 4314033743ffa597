/** Collects the files that the user selected or dropped, with their relative paths. */

export interface SelectedFile {
  path: string;
  /** Undefined if the browser could not read the file or directory. */
  file?: File;
}

export const GITIGNORE = ".gitignore";
// Hidden files and editor lock files are skipped silently, unless they are selected directly.
// `applyExclusions` consumes each `.gitignore`.
const IGNORED_NAME = /^(\.(?!gitignore$)|~\$|(thumbs\.db|desktop\.ini|__macosx)$)/i;
const INVALID_PATH_CHARACTER = /[\\\p{Cc}]/gu;

/** Normalizes `path` to the form that the server stores and `pkb add` sends. */
function sanitizePath(path: string): string {
  return path.replace(INVALID_PATH_CHARACTER, percentEncode).normalize("NFC");
}

function percentEncode(character: string): string {
  return `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
}

/** Opens the browser's file picker, and passes the selection to `onSelect`. */
export function openFilePicker(
  options: { webkitdirectory?: true },
  onSelect: (selectedFiles: SelectedFile[]) => void,
): void {
  const input = document.createElement("input");
  Object.assign(input, { type: "file", multiple: true, hidden: true }, options);
  input.oncancel = () => input.remove();
  input.onchange = () => {
    input.remove();
    const selectedFiles = [...(input.files ?? [])].map((file) => ({
      file,
      path: sanitizePath(file.webkitRelativePath || file.name),
    }));
    const isIgnored = ({ path }: SelectedFile) =>
      path
        .split("/")
        .slice(1)
        .some((name) => IGNORED_NAME.test(name));
    onSelect(selectedFiles.filter((selectedFile) => !isIgnored(selectedFile)));
  };
  // A detached input can be garbage-collected while its picker is open.
  document.body.append(input);
  input.click();
}

/** Must be called synchronously in the drop handler: the browser clears `transfer` afterwards. */
export async function listDroppedFiles(transfer: DataTransfer): Promise<SelectedFile[]> {
  const fileLists = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory
      ? listFilesRecursively(entry)
      : file
        ? [{ file, path: sanitizePath(file.name) }]
        : [];
  });
  return (await Promise.all(fileLists)).flat();
}

async function listFilesRecursively(entry: FileSystemEntry): Promise<SelectedFile[]> {
  const path = sanitizePath(entry.fullPath.slice(1));
  try {
    if (entry.isFile) {
      const file = await new Promise<File>((...callbacks) =>
        (entry as FileSystemFileEntry).file(...callbacks),
      );
      return [{ file, path }];
    }
    const children = await listChildren(entry as FileSystemDirectoryEntry);
    return (
      await Promise.all(
        children.filter(({ name }) => !IGNORED_NAME.test(name)).map(listFilesRecursively),
      )
    ).flat();
  } catch {
    return [{ path }];
  }
}

/** `readEntries` returns at most 100 entries per call, so it is repeated until it returns none. */
async function listChildren(directory: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = directory.createReader();
  const children: FileSystemEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((...callbacks) =>
      reader.readEntries(...callbacks),
    );
    if (!batch.length) return children;
    children.push(...batch);
  }
}
