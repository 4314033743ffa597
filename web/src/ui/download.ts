const OBJECT_URL_LIFETIME_MS = 60_000;

/** Starts a download of `href`. An empty `filename` keeps the one that the server sends. */
export function downloadUrl(href: string, filename = ""): void {
  Object.assign(document.createElement("a"), { href, download: filename }).click();
}

export function downloadBlob(blob: Blob, filename: string): void {
  const href = URL.createObjectURL(blob);
  downloadUrl(href, filename);
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}
