/** Locates an answer's quote within its passage. */

import type { Schemas } from "@/api/client";
import { locateEvidence, type Passage } from "./passages";
import type { Range as TextRange } from "./spans";

export type Citation = Pick<Schemas["AnswerCitation"], "quote" | "locators">;

const HIGHLIGHT_NAME = "quote";
const WORD_CHARACTER = /[\p{L}\p{N}]/gu;

/** Prefers a match of whole lines, because the row "1 | a" is also a substring of "11 | a". */
export function findQuoteRange(content: string, quote: string): TextRange | undefined {
  const lineStart = `\n${content}\n`.indexOf(`\n${quote}\n`);
  const start = lineStart < 0 ? content.indexOf(quote) : lineStart;
  return start < 0 ? undefined : { start, end: start + quote.length };
}

/** Returns a passage that consists of the quote alone, in its section of `passage`. */
export function narrowToQuote(
  passage: Passage | undefined,
  { quote, locators }: Citation,
): Passage {
  const start = findQuoteRange(passage?.content ?? "", quote)?.start ?? 0;
  const item = passage && locateEvidence(passage).find(({ end }) => end > start);
  const { document_name = "", section_path = [] } = item ?? {};
  return {
    content: quote,
    role: passage?.role ?? "body",
    evidence: [{ evidence_text: quote, document_name, section_path, locators }],
    highlights: [],
    header_lines: [],
  };
}

/**
 * Highlights `quote` within the current blocks of a rendered document. Only letters and digits are
 * compared, because inline markup splits a sentence into nodes and a table has no separators.
 */
export function highlightQuote(pane: Element, quote: string): void {
  const positions: [node: Node, offset: number][] = [];
  let text = "";
  for (const block of pane.querySelectorAll("[aria-current]")) {
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode());)
      for (const { 0: character, index } of (node.nodeValue ?? "").matchAll(WORD_CHARACTER)) {
        text += character;
        for (let unit = 0; unit < character.length; unit++) positions.push([node, index + unit]);
      }
  }
  const expectedText = quote.match(WORD_CHARACTER)?.join("") ?? "";
  const start = expectedText ? text.indexOf(expectedText) : -1;
  const [first, last] = [positions[start], positions[start + expectedText.length - 1]];
  if (!first || !last || !("highlights" in CSS)) return;
  const range = new Range();
  range.setStart(...first);
  range.setEnd(last[0], last[1] + 1);
  CSS.highlights.set(HIGHLIGHT_NAME, new Highlight(range));
  first[0].parentElement?.scrollIntoView({ block: "nearest" });
}
