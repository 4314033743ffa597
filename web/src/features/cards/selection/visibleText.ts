/** The text of an element as a reader sees it, and its mapping to DOM ranges. */

import type { Anchor } from "../cards";

interface Segment {
  /** A text node or, for a formula, its element. */
  node: Node;
  start: number;
  end: number;
}

// Line numbers, page captions, citation marks and controls are not the document's text.
const OMITTED = "button, [aria-hidden=true], .number, .name, .cell-name, .badge, .citation-number";
const BLOCKS = "p, li, tr, dt, dd, h1, h2, h3, h4, h5, h6, pre, blockquote, div";
const WORD_CHARACTER = /[\p{L}\p{N}]/gu;
// A shorter quote is marked only where its context matches too.
const MIN_DISTINCTIVE_LENGTH = 20;
const CONTEXT_LENGTH = 8;

const foldText = (text: string) =>
  text.normalize("NFKD").toLowerCase().replaceAll("ς", "σ").match(WORD_CHARACTER)?.join("") ?? "";

export class VisibleText {
  text = "";
  private readonly segments: Segment[] = [];
  /** `offsets` has the offset in `this.text` of each unit of `text`. */
  private folded?: { text: string; offsets: number[] };

  constructor(root: Element) {
    this.appendElement(root);
  }

  private appendElement(element: Element): void {
    if (element.matches(OMITTED)) return;
    if (element.matches(".katex"))
      return this.appendSegment(
        element,
        `$${element.querySelector("annotation")?.textContent ?? ""}$`,
      );
    const isBlock = element.matches(BLOCKS);
    if (isBlock) this.endLine();
    else if (element.matches("td, th") && !/(^|\n)$/.test(this.text.slice(-1))) this.text += " | ";
    for (const node of element.childNodes) {
      if (node instanceof Element) this.appendElement(node);
      else if (node instanceof Text) this.appendSegment(node, node.data);
    }
    if (isBlock) this.endLine();
  }

  private appendSegment(node: Node, text: string): void {
    const start = this.text.length;
    if (text) this.segments.push({ node, start, end: start + text.length });
    this.text += text;
  }

  private endLine(): void {
    if (this.segments.at(-1)?.end === this.text.length) this.text += "\n";
  }

  /** Returns the offsets of the text within `range`, without surrounding whitespace. */
  findOffsets(range: Range): { start: number; end: number } | undefined {
    const selected = this.segments.filter(({ node }) => range.intersectsNode(node));
    const [first, last] = [selected[0], selected.at(-1)];
    if (!first || !last) return undefined;
    const isIn = ({ node }: Segment, container: Node) => node === container && node instanceof Text;
    const start = first.start + (isIn(first, range.startContainer) ? range.startOffset : 0);
    const end = isIn(last, range.endContainer) ? last.start + range.endOffset : last.end;
    const text = this.text.slice(start, end);
    if (!text.trim()) return undefined;
    return { start: end - text.trimStart().length, end: start + text.trimEnd().length };
  }

  /** Returns the range of `anchor`. Only letters and digits are compared. */
  findRange(anchor: Anchor): Range | undefined {
    const { text, offsets } = (this.folded ??= this.foldWithOffsets());
    const quote = foldText(anchor.quote);
    const prefix = foldText(anchor.prefix).slice(-CONTEXT_LENGTH);
    const suffix = foldText(anchor.suffix).slice(0, CONTEXT_LENGTH);
    const contexts: [string, string][] = [[prefix, suffix]];
    if (prefix && suffix) contexts.push([prefix, ""], ["", suffix]);
    if (quote.length >= MIN_DISTINCTIVE_LENGTH) contexts.push(["", ""]);
    for (const [before, after] of quote ? contexts : []) {
      const index = text.indexOf(before + quote + after);
      if (index < 0) continue;
      const start = index + before.length;
      return this.createRange(offsets[start] ?? 0, offsets[start + quote.length - 1] ?? 0);
    }
    return undefined;
  }

  private foldWithOffsets() {
    const result = { text: "", offsets: [] as number[] };
    const cache = new Map<string, string>();
    for (const { 0: character, index } of this.text.matchAll(WORD_CHARACTER)) {
      const folded = cache.get(character) ?? foldText(character);
      cache.set(character, folded);
      result.text += folded;
      for (let unit = 0; unit < folded.length; unit++) result.offsets.push(index);
    }
    return result;
  }

  /** Returns the range from the character at offset `first` to that at `last`, inclusive. */
  private createRange(first: number, last: number): Range | undefined {
    const [from, to] = [first, last].map((offset) => this.segments.find(({ end }) => offset < end));
    if (!from || !to) return undefined;
    const range = new Range();
    const lastLength = String.fromCodePoint(this.text.codePointAt(last) ?? 0).length;
    if (from.node instanceof Text) range.setStart(from.node, first - from.start);
    else range.setStartBefore(from.node);
    if (to.node instanceof Text) range.setEnd(to.node, last - to.start + lastLength);
    else range.setEndAfter(to.node);
    return range;
  }
}
