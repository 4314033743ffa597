/** The files of a project directory that are not its author's documents. */

import type { Ignore } from "ignore";
import { getExtension } from "@/features/library/fileTypes";
import { GITIGNORE, type SelectedFile } from "./selection";

// Dependencies and build output. pkb/client/sync/exclusions.py has the same rules.
const GENERATED_DIRECTORY =
  /^(node_modules|bower_components|site-packages|venv|vendor|__pycache__|.*\.egg-info|build|_build|dist|target|_site|htmlcov|cmake-build-.*)$/;
const NEVER_EXCLUDED = /^(pdf|docx?|pptx?|xlsx?|csv|txt|md|json|png|jpe?g|webp)$/;

/** Applies the `.gitignore` files among `selectedFiles`, which are in neither result. */
export async function applyExclusions(selectedFiles: SelectedFile[]) {
  const rules = new Map<string, Ignore>();
  const [included, excluded] = [[] as SelectedFile[], [] as SelectedFile[]];
  const isRuleFile = ({ path }: SelectedFile) => path.endsWith(`/${GITIGNORE}`);
  for (const { path, file } of selectedFiles.filter(isRuleFile)) {
    const ignore = (await import("ignore")).default({
      ignorecase: false,
      allowRelativePaths: true,
    });
    // An unreadable file must not publish what it names.
    const patterns = (await file?.text().catch(() => undefined)) ?? "*";
    rules.set(path.slice(0, -GITIGNORE.length - 1), ignore.add(patterns));
  }
  for (const selectedFile of selectedFiles.filter((item) => !isRuleFile(item))) {
    (isExcluded(selectedFile.path, rules) ? excluded : included).push(selectedFile);
  }
  return { included, excluded };
}

function isExcluded(path: string, rules: Map<string, Ignore>): boolean {
  if (NEVER_EXCLUDED.test(getExtension(path))) return false;
  const parts = path.split("/");
  // The first part is the selected directory itself.
  if (parts.slice(1, -1).some((name) => GENERATED_DIRECTORY.test(name))) return true;
  // As in Git, no pattern includes a file again whose directory is ignored.
  return parts.some((_, index) =>
    isIgnored(parts.slice(0, index + 1), index < parts.length - 1, rules),
  );
}

/** The deepest `.gitignore` with a matching pattern decides. */
function isIgnored(parts: string[], isDirectory: boolean, rules: Map<string, Ignore>): boolean {
  for (let depth = parts.length - 1; depth > 0; depth--) {
    const relativePath = parts.slice(depth).join("/") + (isDirectory ? "/" : "");
    const result = rules.get(parts.slice(0, depth).join("/"))?.test(relativePath);
    if (result?.ignored || result?.unignored) return result.ignored;
  }
  return false;
}
