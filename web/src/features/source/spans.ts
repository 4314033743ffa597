/** Text with ranges attached to it, and string operations that keep those ranges in step. */

/** Offsets in UTF-16 units. `end` is exclusive. */
export interface Range {
  start: number;
  end: number;
}

export interface SyntaxToken extends Range {
  className: string;
}

export interface Span {
  text: string;
  /** The query's matches, as the server reports them: sorted and disjoint. */
  highlights: Range[];
  /** Sorted and disjoint. */
  tokens?: SyntaxToken[];
}

export const createSpan = (text: string): Span => ({ text, highlights: [] });

function sliceRanges<T extends Range>(ranges: T[], start: number, end: number): T[] {
  return ranges
    .filter((range) => range.start < end && range.end > start && start < end)
    .map((range) => ({
      ...range,
      start: Math.max(range.start, start) - start,
      end: Math.min(range.end, end) - start,
    }));
}

export function sliceSpan(span: Span, start: number, end = span.text.length): Span {
  return {
    text: span.text.slice(start, end),
    highlights: sliceRanges(span.highlights, start, end),
    tokens: span.tokens && sliceRanges(span.tokens, start, end),
  };
}

/** Splits `span` at each match of the global pattern `separator`. */
export function splitSpan(span: Span, separator: RegExp): Span[] {
  let start = 0;
  const parts = [...span.text.matchAll(separator)].map((match) => {
    const part = sliceSpan(span, start, match.index);
    start = match.index + match[0].length;
    return part;
  });
  return [...parts, sliceSpan(span, start)];
}

export const trimSpan = (span: Span) =>
  sliceSpan(span, span.text.length - span.text.trimStart().length, span.text.trimEnd().length);

/** Concatenates `parts`. The result has no syntax tokens. */
export function joinSpans(parts: Span[], separator: string): Span {
  const joined = createSpan("");
  parts.forEach(({ text, highlights }, index) => {
    const offset = (joined.text += index ? separator : "").length;
    for (const { start, end } of highlights)
      joined.highlights.push({ start: start + offset, end: end + offset });
    joined.text += text;
  });
  return joined;
}

export const listHighlightedTerms = ({ text, highlights }: Span) =>
  highlights.map(({ start, end }) => text.slice(start, end));

/** Returns the total length of the distinct highlighted terms, so that longer terms weigh more. */
export function scoreSpans(spans: Span[]): number {
  const terms = spans
    .flatMap(listHighlightedTerms)
    .flatMap((term) => term.toLowerCase().split(" "));
  return [...new Set(terms)].join("").length;
}

/** Returns the `items` that share the highest score, in their original order. */
export function selectBest<T>(items: T[], score: (item: T) => number): T[] {
  const scores = items.map(score);
  const maxScore = Math.max(...scores);
  return items.filter((_, index) => scores[index] === maxScore);
}
