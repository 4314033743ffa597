/** Formats the location of a passage. */

import { t } from "./messages";
import { findMatchingKeys, listLocators, type Locator, type Passage } from "./passages";

// The maximum combined length, in characters, at which a breadcrumb shows two headings.
const MAX_HEADINGS_LENGTH = 40;

/** Returns the first and last line or row number of `locator`. */
export function getLineRange(locator: Locator): [number, number] | undefined {
  const cells = locator.cell_range?.match(/\d+/g)?.map(Number);
  const from = locator.start_line ?? locator.start_row ?? cells?.[0];
  return from ? [from, locator.end_line ?? locator.end_row ?? cells?.at(-1) ?? from] : undefined;
}

/** Formats `seconds` as a media player does: "4:05", "1:04:05". */
export function formatTimestamp(seconds: number): string {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return (hours ? [hours, minutes] : [minutes])
    .concat(Math.floor(seconds) % 60)
    .map((part, index) => `${part}`.padStart(index ? 2 : 1, "0"))
    .join(":");
}

/**
 * Formats the pages, slide, sheet, cells or chapter from `first` to `last`. Returns an empty string
 * for a file that has no such units.
 */
export function formatUnits(first: Locator, last = first): string {
  if (first.slide) return t.slide(first.slide);
  if (first.cell) return t.cells(first.cell, last.cell ?? first.cell);
  if (first.chapter) return t.chapter(first.chapter);
  if (!first.page) return first.sheet ?? "";
  const lastPage = last.page ?? first.page;
  const pages = t.pages(first.page, lastPage);
  if (!first.page_label && !last.page_label) return pages;
  const printedPages = t.pages(
    first.page_label ?? `${first.page}`,
    last.page_label ?? `${lastPage}`,
  );
  return t.printedPages(printedPages, pages);
}

/** Returns the pointer of the matching value, or of the common ancestor if several match equally. */
function findMatchingPointer(passage: Passage): string {
  const paths = findMatchingKeys(passage, (locator) => locator?.pointer ?? "").map((pointer) =>
    pointer.split("/"),
  );
  const [first = []] = paths;
  const depth = first.findIndex((key, index) => paths.some((path) => path[index] !== key));
  return first.slice(0, depth < 0 ? undefined : depth).join("/");
}

/**
 * Formats the location of `passage`: "pp. 3–4", "rows 2–9". Returns an empty string if only its
 * section is known.
 */
export function formatLocation(passage: Passage): string {
  const locators = listLocators(passage);
  const [first, last] = [locators[0], locators.at(-1)];
  if (!first || !last) return "";
  if (first.kind === "json_pointer") return findMatchingPointer(passage);
  if (first.kind === "time_range")
    return [first.start_seconds, last.end_seconds]
      .map((seconds) => formatTimestamp(seconds ?? 0))
      .join("–");
  const [from, to] = [getLineRange(first)?.[0], getLineRange(last)?.[1]];
  const range = from && to ? (first.start_line ? t.lines : t.rows)(from, to) : "";
  return [formatUnits(first, last), range].filter(Boolean).join(", ");
}

/**
 * Formats the location and the section. Only the innermost headings, which are the most specific,
 * fit on one line.
 */
export function formatBreadcrumb(passage: Passage): string {
  const sheet = listLocators(passage)[0]?.sheet;
  const sectionPath = passage.evidence.at(-1)?.section_path ?? [];
  const headings = sectionPath.filter((heading) => heading !== sheet);
  const innermostHeadings = headings.slice(
    headings.slice(-2).join("").length > MAX_HEADINGS_LENGTH ? -1 : -2,
  );
  return [formatLocation(passage), innermostHeadings.join(" / ")].filter(Boolean).join(" · ");
}
