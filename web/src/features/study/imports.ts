/** Formats `skippedRows`, with an ellipsis if `skipped` counts more rows than are listed. */
export const formatSkippedRows = (result: { skipped: number; skippedRows: number[] }) =>
  result.skippedRows.join(", ") + (result.skipped > result.skippedRows.length ? ", …" : "");
