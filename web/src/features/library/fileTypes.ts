export const SLIDE_EXTENSIONS = ["ppt", "pptx", "odp"];

/** Returns the extension of `path` in lower case, without the dot. */
export const getExtension = (path: string) => /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? "";
