/** Converts a selected range to the text of a card. */

import type { Anchor, CardKind, Gap } from "../cards";
import { VisibleText } from "./visibleText";

export interface Excerpt {
  anchor: Anchor;
  gaps: Gap[];
}

const ANCHOR_CONTEXT_LENGTH = 64;
const MAX_SENTENCE_LENGTH = 500;
// A cloze of at most this many selected words hides them in their sentence.
const MAX_GAP_WORDS = 5;

const countWords = (text: string) =>
  [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text)].filter(
    ({ isWordLike }) => isWordLike,
  ).length;

/** Returns the offsets in `text` of the sentences that overlap `selected`. */
function findSentence(text: string, selected: Gap): Gap {
  const offset = Math.max(selected.start - MAX_SENTENCE_LENGTH, 0);
  const sentences = new Intl.Segmenter(undefined, { granularity: "sentence" }).segment(
    text.slice(offset, selected.end + MAX_SENTENCE_LENGTH),
  );
  const first = sentences.containing(selected.start - offset);
  const last = sentences.containing(selected.end - 1 - offset);
  if (!first || !last) return selected;
  return {
    start: offset + first.index + first.segment.length - first.segment.trimStart().length,
    end: offset + last.index + last.segment.trimEnd().length,
  };
}

/** Returns the part of `range` that is within `root`, or undefined if that has no text. */
export function readExcerpt(root: Element, range: Range, kind: CardKind): Excerpt | undefined {
  const visibleText = new VisibleText(root);
  const selected = visibleText.findOffsets(range);
  if (!selected) return undefined;
  const { text } = visibleText;
  const isGap =
    kind === "cloze" && countWords(text.slice(selected.start, selected.end)) <= MAX_GAP_WORDS;
  const { start, end } = isGap ? findSentence(text, selected) : selected;
  const gap = { start: selected.start - start, end: selected.end - start };
  const hasContext = countWords(text.slice(start, selected.start) + text.slice(selected.end, end));
  // A slice can divide a surrogate pair. Both replacements keep the offsets.
  const sliceText = (from: number, to: number) =>
    text.slice(Math.max(from, 0), to).replace(/[\0\p{Surrogate}]/gu, " ");
  return {
    anchor: {
      quote: sliceText(start, end),
      prefix: sliceText(start - ANCHOR_CONTEXT_LENGTH, start),
      suffix: sliceText(end, end + ANCHOR_CONTEXT_LENGTH),
    },
    gaps: hasContext ? [gap] : [],
  };
}
