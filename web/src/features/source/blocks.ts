/** Splits a passage into blocks for rendering. Each block is a table or lines of plain text. */

import { formatTimestamp } from "./locators";
import { getContentSpan, locateEvidence, type Passage } from "./passages";
import { createSpan, splitSpan, trimSpan, type Span, type SyntaxToken } from "./spans";

export interface Line extends Span {
  /** The line number, row number or timestamp in the file. Empty if the line has none. */
  number: string;
  /** A context line is repeated from outside the passage: a header, or the start of a long row. */
  style?: "heading" | "context";
}

export interface Table {
  /** Empty if the table has no header. */
  header: Span[];
  rows: { number: string; cells: Span[] }[];
}

export type Block = Table | { lines: Line[] };

const CELL_SEPARATOR = /(?:^| )\|(?= |$)/g;
const MAX_TABLE_CELL_LENGTH = 120;
const hasCells = ({ text }: Line) => text.search(CELL_SEPARATOR) >= 0;
const splitCells = (line: Span) => splitSpan(line, CELL_SEPARATOR).map(trimSpan);

/** True if a cell is too long for the table's columns to be displayed side by side. */
export const hasLongCells = ({ rows }: Table) =>
  rows.some(({ cells }) => cells.some(({ text }) => text.length > MAX_TABLE_CELL_LENGTH));

/** `tokens` are the syntax tokens of the passage's content. */
export function parseBlocks(passage: Passage, tokens?: SyntaxToken[]): Block[] {
  const lines = parseLines(passage, tokens);
  const blocks: Block[] = [];
  let tableEnd = 0;
  lines.forEach((line, index) => {
    if (index < tableEnd) return;
    const isHeader = line.style === "context";
    const startsTable = hasCells(line) && (isHeader || (passage.role === "table" && !line.style));
    const firstRow = index + Number(isHeader);
    const rows = startsTable ? takeRows(lines.slice(firstRow)) : [];
    const block = blocks.at(-1);
    if (rows.length) {
      tableEnd = firstRow + rows.length;
      blocks.push({
        header: isHeader ? splitCells(line) : [],
        rows: rows.map((row) => ({ number: row.number, cells: splitCells(row) })),
      });
    } else if (block && "lines" in block) block.lines.push(line);
    else blocks.push({ lines: [line] });
  });
  return blocks;
}

/** Returns the non-empty cells of the line `text`, if it is a row under a header of `passage`. */
export function parseRow(passage: Passage, text: string) {
  const values = splitCells(createSpan(text)).map((cell) => cell.text);
  const isMatch = ({ cells }: Table["rows"][number]) =>
    cells.length === values.length && cells.every((cell, column) => cell.text === values[column]);
  const table = parseBlocks(passage)
    .filter((block) => "rows" in block)
    .find(({ rows }) => rows.some(isMatch));
  if (!table?.header.length) return undefined;
  return values.flatMap((value, column) =>
    value ? [{ name: table.header[column]?.text ?? "", value }] : [],
  );
}

/** Returns the leading `lines` that are rows. A short line between rows is a row of one cell. */
function takeRows(lines: Line[]): Line[] {
  const end = lines.findIndex(
    (line) => line.style || (!hasCells(line) && line.text.length > MAX_TABLE_CELL_LENGTH),
  );
  const candidates = end < 0 ? lines : lines.slice(0, end);
  return candidates.slice(0, candidates.findLastIndex(hasCells) + 1);
}

function parseLines(passage: Passage, tokens?: SyntaxToken[]): Line[] {
  const evidence = locateEvidence(passage);
  let nextOffset = 0;
  return splitSpan({ ...getContentSpan(passage), tokens }, /\n/g).map((span, index) => {
    const offset = nextOffset;
    nextOffset += span.text.length + 1;
    const item = evidence.find(({ start, end }) => start <= offset && offset <= end);
    if (!item || passage.header_lines.includes(index))
      return { ...span, number: "", style: "context" };
    const startSeconds = item.start === offset ? item.locators[0]?.start_seconds : undefined;
    return {
      ...span,
      number:
        typeof startSeconds === "number"
          ? formatTimestamp(startSeconds)
          : `${passage.line_numbers?.[index] || ""}`,
      style: item.section_path.includes(span.text) ? "heading" : undefined,
    };
  });
}
