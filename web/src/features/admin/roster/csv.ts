// The same rule as in `pkb.common.spreadsheet_cells`.
const FORMULA = /^'*\s*[=+\-@＝＋－＠]/;
// A spreadsheet would drop the leading zeros of such a number, or display it rounded.
const FRAGILE_NUMBER = /^(0\d+|\d{12,})$/;

function formatCell(cell: string): string {
  if (FRAGILE_NUMBER.test(cell)) return `"=""${cell}"""`;
  return `"${(FORMULA.test(cell) ? `'${cell}` : cell).replaceAll('"', '""')}"`;
}

/** Returns `rows` as CSV that a spreadsheet displays as text, with the BOM that Excel needs. */
export function createCsv(rows: string[][]): Blob {
  const lines = rows.map((row) => `${row.map(formatCell).join(",")}\r\n`);
  return new Blob(["\ufeff", ...lines], { type: "text/csv" });
}
