/** The words of a page, addressed by index, and the user's saved terms among them. */

import { computed, shallowReactive } from "vue";
import type { Schemas } from "@/api/client";

export type Mark = Schemas["Mark"];

/** The word indexes from `first` to `last`, inclusive. */
export interface Span {
  first: number;
  last: number;
}

export const MAX_PHRASE_WORDS = 12;
const MAX_PHRASE_LENGTH = 200;
const MAX_SENTENCE_LENGTH = 1000;
const ABBREVIATION = /^(\p{L}|Mrs?|Ms|Dr|Prof|St|vs|et|al|Figs?|Eqs?|cf)$/u;

/** Must match the server's normalization of term spellings. */
const foldText = (text: string) =>
  text.normalize("NFKC").toLowerCase().replaceAll("’", "'").replaceAll("\u00ad", "");

/** Returns the offset at which a sentence ends in `gap`, the text between two sentences' words. */
const findSentenceEnd = (gap: string) =>
  /^.*(?:[.!?][\p{Pe}\p{Pf}"']*(?=\s|$)|[。！？])|^[^\n]*/su.exec(gap)?.[0].length ?? 0;

export class PageWords {
  /** The saved terms, keyed by word family. */
  readonly marks: Map<string, Mark>;
  /** The ids of the terms that were deleted on this page and can be restored, by family. */
  readonly deletedTermIds = shallowReactive(new Map<string, string>());
  readonly lemmas: string[];
  private readonly spellings: string[];
  private readonly foldedSpellings: string[];
  private readonly paragraphStarts: Set<number>;

  /** Every occurrence of a saved phrase, in any inflected form. */
  readonly phrases = computed(() => this.findPhrases());

  constructor(readonly page: Schemas["ChapterPage"]) {
    this.lemmas = page.tokens.lemmas;
    this.spellings = this.lemmas.map((_, wordIndex) =>
      this.slice(this.getStartOffset(wordIndex), this.getEndOffset(wordIndex)),
    );
    this.foldedSpellings = this.spellings.map(foldText);
    this.marks = shallowReactive(new Map(page.marks.map((mark) => [mark.family, mark])));
    this.paragraphStarts = new Set(
      page.paragraphStarts.map((offset) => this.findWordIndex(offset)),
    );
  }

  get count(): number {
    return this.lemmas.length;
  }

  /** The offset at which the page ends. */
  get end(): number {
    return this.page.start + this.page.text.length;
  }

  /** Returns the chapter offset of word `wordIndex`, or the page's end past the last word. */
  getStartOffset(wordIndex: number): number {
    return this.page.tokens.starts[wordIndex] ?? this.end;
  }

  getEndOffset(wordIndex: number): number {
    return this.page.tokens.ends[wordIndex] ?? this.page.start;
  }

  /** Returns the index of the first word that ends after the chapter offset `offset`. */
  findWordIndex(offset: number): number {
    return findFirstIndex(this.count, (wordIndex) => this.getEndOffset(wordIndex) > offset);
  }

  slice(start: number, end: number): string {
    return this.page.text.slice(start - this.page.start, end - this.page.start);
  }

  getText({ first, last }: Span): string {
    return this.slice(this.getStartOffset(first), this.getEndOffset(last)).replace(/[\s\0]+/g, " ");
  }

  /** The span's key in `marks`: its exact or folded spelling if saved, otherwise its lemmas. */
  getFamily({ first, last }: Span, marks = this.marks): string {
    const joinSpan = (parts: string[]) => parts.slice(first, last + 1).join(" ");
    const spellings = [this.spellings, this.foldedSpellings].map(joinSpan);
    return spellings.find((key) => marks.has(key)) ?? joinSpan(this.lemmas);
  }

  /** Stores a saved term. The server has moved another term with its key to its own spelling. */
  setMark(mark: Mark): void {
    const other = this.marks.get(mark.family);
    if (other && other.id !== mark.id) {
      const family = this.marks.has(foldText(other.text)) ? other.text : foldText(other.text);
      this.marks.set(family, { ...other, family });
    }
    this.marks.set(mark.family, mark);
  }

  /** True if `span` is one word, or at most `MAX_PHRASE_WORDS` words of one sentence. */
  canSave(span: Span): boolean {
    const { first, last } = span;
    if (first < 0 || first > last || last >= this.count) return false;
    if (last - first >= MAX_PHRASE_WORDS) return false;
    for (let wordIndex = first + 1; wordIndex <= last; wordIndex++) {
      if (!this.continuesSentence(wordIndex)) return false;
    }
    return this.getText(span).length <= MAX_PHRASE_LENGTH;
  }

  /** Returns the sentence around `span`, or as much of it as `MAX_SENTENCE_LENGTH` allows. */
  getSentence({ first, last }: Span): string {
    const [spanStart, spanEnd] = [this.getStartOffset(first), this.getEndOffset(last)];
    while (first > 0 && !this.startsSentence(first)) first--;
    while (last + 1 < this.count && !this.startsSentence(last + 1)) last++;
    // Numbers, symbols and punctuation at either end are between the words.
    const before = this.getTextBefore(first);
    const leading = first ? before.slice(findSentenceEnd(before)) : before;
    const start = this.getStartOffset(first) - leading.length;
    const end = this.getEndOffset(last) + findSentenceEnd(this.getTextBefore(last + 1));
    const contextLength = (MAX_SENTENCE_LENGTH - (spanEnd - spanStart)) >> 1;
    const from = Math.max(start, Math.min(spanStart - contextLength, end - MAX_SENTENCE_LENGTH));
    const text = this.slice(from, Math.min(end, from + MAX_SENTENCE_LENGTH));
    return text.replace(/[\s\0\p{Surrogate}]+/gu, " ").trim();
  }

  /** Returns the text between word `wordIndex` and the previous one. */
  private getTextBefore(wordIndex: number): string {
    return this.slice(this.getEndOffset(wordIndex - 1), this.getStartOffset(wordIndex));
  }

  private startsSentence(wordIndex: number): boolean {
    const gap = this.getTextBefore(wordIndex);
    if (this.paragraphStarts.has(wordIndex) || /[!?。！？]/u.test(gap)) return true;
    const previousWord = this.getText({ first: wordIndex - 1, last: wordIndex - 1 });
    return /\.\D*\s/.test(ABBREVIATION.test(previousWord) ? gap.replace(/^\./, "") : gap);
  }

  private continuesSentence(wordIndex: number): boolean {
    return !this.startsSentence(wordIndex) && !/\p{L}/u.test(this.getTextBefore(wordIndex));
  }

  private findPhrases(): Span[] {
    const lengths = new Map<string, Set<number>>();
    for (const family of this.marks.keys()) {
      const [lemma = "", ...rest] = foldText(family).split(" ");
      if (rest.length) lengths.set(lemma, (lengths.get(lemma) ?? new Set()).add(rest.length));
    }
    const getLengths = (key = "") => lengths.get(key) ?? [];
    return this.lemmas.flatMap((lemma, first) =>
      [...new Set([...getLengths(lemma), ...getLengths(this.foldedSpellings[first])])]
        .map((extraWordCount) => ({ first, last: first + extraWordCount }))
        .filter((span) => this.marks.has(this.getFamily(span)) && this.canSave(span)),
    );
  }
}

/**
 * Returns the first index that satisfies `predicate`, or `count` if none does. It uses binary
 * search, so `predicate` must be monotonic.
 */
export function findFirstIndex(count: number, predicate: (index: number) => boolean): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
