/** Relates a passage's highlights to its evidence. */

import type { Schemas } from "@/api/client";
import { scoreSpans, selectBest, sliceSpan, type Range, type Span } from "./spans";

export type Evidence = Schemas["Evidence"];
export type Locator = Schemas["Locator"];

/** The fields that a search result and a file's passage have in common. */
export type Passage = Pick<
  Schemas["Passage"],
  "content" | "role" | "evidence" | "highlights" | "header_lines"
> & { line_numbers?: number[] };

export const getContentSpan = ({ content, highlights }: Passage): Span => ({
  text: content,
  highlights,
});

export const listLocators = (passage?: Passage) =>
  passage?.evidence.flatMap((item) => item.locators) ?? [];

/** Returns the evidence of `passage`, each with the range of `content` that it covers. */
export function locateEvidence({ content, evidence }: Passage): (Evidence & Range)[] {
  const padded = `\n${content}\n`;
  let offset = 0;
  return evidence.map((item) => {
    const start = Math.max(offset, padded.indexOf(`\n${item.evidence_text}\n`, offset));
    offset = start + item.evidence_text.length + 1;
    return { ...item, start, end: offset - 1 };
  });
}

/**
 * Groups the evidence of `passage` by `getKey`, and returns the keys of the groups that match the
 * query best. Without highlights, that is every key.
 */
export function findMatchingKeys<K>(passage: Passage, getKey: (locator?: Locator) => K): K[] {
  const content = getContentSpan(passage);
  const groups = Map.groupBy(locateEvidence(passage), ({ locators }) => getKey(locators[0]));
  return selectBest([...groups], ([, items]) =>
    scoreSpans(items.map(({ start, end }) => sliceSpan(content, start, end))),
  ).map(([key]) => key);
}

/** Returns the page or slide of `passage` that has the query's terms, or else its first. */
export const findMatchingPage = (passage: Passage) =>
  findMatchingKeys(passage, (locator) => locator?.slide ?? locator?.page ?? undefined)[0];
