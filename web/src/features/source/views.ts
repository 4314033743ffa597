import type { Schemas } from "@/api/client";
import { getExtension, SLIDE_EXTENSIONS } from "@/features/library/fileTypes";
import type { LibraryFile } from "@/features/library/state";

export type OriginalView = "pdf" | "image" | "slides" | "markdown" | "notebook";

/** Returns how the original form of `file` is displayed, or undefined if it has only text. */
export function selectOriginalView(
  file: LibraryFile,
  limits: Schemas["Limits"],
): OriginalView | undefined {
  const extension = getExtension(file.filename);
  if (file.media_type === "application/pdf") return "pdf";
  if (file.media_type.startsWith("image/")) return "image";
  if (SLIDE_EXTENSIONS.includes(extension) && limits.has_slide_images) return "slides";
  if (extension === "md") return "markdown";
  return extension === "ipynb" ? "notebook" : undefined;
}
