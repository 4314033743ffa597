/** Selects the part of a result that its card displays. It never cuts a word, number or row. */

import { parseBlocks, type Block, type Line, type Table } from "@/features/source/blocks";
import { getContentSpan } from "@/features/source/passages";
import {
  createSpan,
  joinSpans,
  scoreSpans,
  selectBest,
  sliceSpan,
  type Span,
} from "@/features/source/spans";
import type { SearchHit } from "./citation";

export type Excerpt =
  | { kind: "text" | "code"; span: Span }
  // "records" lists each row's fields, for a table that is wider than a card.
  | { kind: "table" | "records"; table: Table; omittedRowCount: number };

// Widths are in Latin characters. A Chinese character counts as two.
const TEXT_WIDTH = 280;
const CELL_WIDTH = 120;
const MAX_TABLE_WIDTH = 44;
const COLUMN_GAP_WIDTH = 2;
const MAX_TABLE_ROWS = 3;
const MAX_RECORDS = 2;
const MAX_CODE_LINES = 6;
const WIDE_CHARACTER = /[\u2e80-\ud7af\uff00-\uff60]/g;
const NUMERAL = "[\\p{N}〇一二三四五六七八九十百千万亿]";
const HAN = "\\p{Script=Han}";
// The offsets at which a text can be cut. A figure stays with its sign, currency, digit groups and
// unit: "$ 12 500 million", "3.5亿元".
const BREAK = new RegExp(
  `(?<=[。！？；、])|(?<=，)(?!\\p{N})|(?<=(?<![\\p{N}\\p{Sc}(−-])\\s)(?=\\S)` +
    `|(?<=${HAN})(?<!${NUMERAL}.?)(?=${HAN})(?!${NUMERAL})`,
  "gu",
);
const SENTENCE_END = /(?:[.!?]["”]? |[。！？]”? ?)$/;

const measureWidth = (text: string) => text.length + (text.match(WIDE_CHARACTER)?.length ?? 0);

export function buildExcerpts(result: SearchHit): Excerpt[] {
  const blocks = parseBlocks(result);
  const scoreBlock = (block: Block) => scoreSpans(listSpans(block));
  const [table] = selectBest(
    blocks.filter((block) => "rows" in block),
    scoreBlock,
  );
  const lines = blocks.flatMap((block) => ("lines" in block ? block.lines : []));
  // The card already names the section. A context line names the row that a long cell belongs to.
  const text = joinSpans(
    lines.filter(({ style }) => style !== "heading"),
    result.location.kind === "json_pointer" || result.role === "table" ? " · " : " ",
  );
  const hasText = !!text.text.trim();
  const textExcerpt: Excerpt =
    result.role === "code" && hasText
      ? { kind: "code", span: selectCodeLines(lines) }
      : { kind: "text", span: selectWindow(hasText ? text : getContentSpan(result), TEXT_WIDTH) };
  if (!table) return [textExcerpt];
  // If a caption has the query's terms, the answer may still be in its table.
  const [textScore, tableScore] = [scoreSpans([text]), scoreBlock(table)];
  const isTableShown = !hasText || result.role === "table" || tableScore > 0;
  const isTextShown = hasText && (!isTableShown || textScore > tableScore);
  return [isTextShown && textExcerpt, isTableShown && selectRows(table)].filter((item) => !!item);
}

const listSpans = (block: Block): Span[] =>
  "rows" in block
    ? [...block.header, ...block.rows.flatMap(({ cells }) => cells)]
    : block.lines.filter(({ style }) => style !== "heading");

/** Keeps every column, because the one that answers need not contain a query term. */
function selectRows({ header, rows }: Table): Excerpt {
  const rankedRows = rows.toSorted((a, b) => scoreSpans(b.cells) - scoreSpans(a.cells));
  const isNarrow =
    measureTableWidth([header, ...rankedRows.slice(0, MAX_TABLE_ROWS).map(({ cells }) => cells)]) <=
    MAX_TABLE_WIDTH;
  const topRows = rankedRows.slice(0, isNarrow ? MAX_TABLE_ROWS : MAX_RECORDS);
  const selectedRows = rows
    .filter((row) => topRows.includes(row))
    .map(({ cells }) => ({
      number: "",
      cells: cells.map((cell) => selectWindow(cell, CELL_WIDTH)),
    }));
  return {
    kind: isNarrow ? "table" : "records",
    table: { header, rows: selectedRows },
    omittedRowCount: rows.length - topRows.length,
  };
}

/** Estimates the width that `rows` need if a long cell wraps onto two lines. */
function measureTableWidth(rows: Span[][]): number {
  const columnWidths: number[] = [];
  for (const cells of rows)
    cells.forEach(({ text }, column) => {
      const widths = [measureWidth(text) / 2, ...text.split(" ").map(measureWidth)];
      columnWidths[column] = Math.max(columnWidths[column] ?? 0, ...widths);
    });
  return columnWidths.reduce((sum, width) => sum + width + COLUMN_GAP_WIDTH, 0);
}

function selectCodeLines(allLines: Line[]): Span {
  const lines = allLines.filter(({ text }) => text.trim());
  const [bestIndex = 0] = selectBest([...lines.keys()], (index) =>
    scoreSpans(lines.slice(index, index + 1)),
  );
  const start = Math.max(0, Math.min(bestIndex - 1, lines.length - MAX_CODE_LINES));
  const selectedLines = lines.slice(start, start + MAX_CODE_LINES);
  return joinSpans(
    selectedLines.map((line) => selectWindow(line, CELL_WIDTH)),
    "\n",
  );
}

/** Returns about `width` of `span` around its densest highlights, with an ellipsis at each cut. */
function selectWindow(span: Span, width: number): Span {
  const { text, highlights } = span;
  const length = Math.round((width * text.length) / (measureWidth(text) || 1));
  // A remainder that is hardly longer than its ellipsis is not cut.
  const slack = length / 5;
  if (text.length <= length + slack) return span;
  const [{ start: matchStart } = { start: 0 }] = selectBest(highlights, ({ start }) =>
    scoreSpans([sliceSpan(span, start, start + Math.round(length * 0.7))]),
  );
  const breaks = [0, ...[...text.matchAll(BREAK)].map(({ index }) => index), text.length].filter(
    (offset) => !highlights.some(({ start, end }) => start < offset && offset < end),
  );
  const earliestStart = Math.min(matchStart - length * 0.3, text.length - length);
  const starts = breaks.filter((offset) => offset >= earliestStart && offset <= matchStart);
  const start =
    starts.find((offset) => !offset || SENTENCE_END.test(text.slice(0, offset).slice(-3))) ??
    starts[0] ??
    breaks.findLast((offset) => offset <= matchStart) ??
    0;
  const end =
    text.length <= start + length + slack
      ? text.length
      : (breaks.find((offset) => offset >= start + length) ?? text.length);
  const [prefix, suffix] = [start ? "… " : "", end < text.length ? " …" : ""];
  const window = sliceSpan(span, start, text.slice(0, end).trimEnd().length);
  return joinSpans([createSpan(prefix), window, createSpan(suffix)], "");
}
