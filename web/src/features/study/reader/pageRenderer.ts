/**
 * Renders the words of a page. There are thousands, so their elements are created without Vue, and
 * only once, so that the browser's selection survives a save.
 */

import { findFirstIndex, type PageWords, type Span } from "./pageWords";

export class PageRenderer {
  private readonly elements: HTMLElement[] = [];

  constructor(
    private readonly root: HTMLElement,
    words: PageWords,
  ) {
    const starts = words.page.paragraphStarts;
    const paragraphs = document.createDocumentFragment();
    starts.forEach((start, index) => {
      paragraphs.append(this.createParagraph(words, start, starts[index + 1] ?? words.end));
    });
    root.replaceChildren(paragraphs);
  }

  private createParagraph(words: PageWords, start: number, end: number): HTMLElement {
    const isTitle = words.slice(start, end).trim() === words.page.chapter.title;
    const paragraph = document.createElement(isTitle ? "h2" : "p");
    let offset = start;
    for (let wordIndex = this.elements.length; words.getStartOffset(wordIndex) < end; wordIndex++) {
      const element = document.createElement("span");
      element.textContent = words.slice(
        words.getStartOffset(wordIndex),
        words.getEndOffset(wordIndex),
      );
      paragraph.append(words.slice(offset, words.getStartOffset(wordIndex)), element);
      this.elements.push(element);
      offset = words.getEndOffset(wordIndex);
    }
    const trailingText = words.slice(offset, end);
    paragraph.append(trailingText);
    paragraph.classList.toggle("paragraph-break", /\n\s*\n/.test(trailingText));
    paragraph.style.setProperty("--length", `${end - start}`);
    return paragraph;
  }

  /** Sets each word's status class and tooltip, and underlines the saved phrases. */
  renderStatuses(words: PageWords): void {
    const marks = new Map(words.marks); // One reactive read instead of one per word.
    this.elements.forEach((element, wordIndex) => {
      const family = words.getFamily({ first: wordIndex, last: wordIndex }, marks);
      const { status = "new", meaning = "" } = marks.get(family) ?? {};
      if (element.className !== status) element.className = status;
      if (element.title !== meaning) element.title = meaning;
    });
    for (const status of ["learning", "known"]) {
      const hasStatus = (span: Span) => marks.get(words.getFamily(span))?.status === status;
      this.highlight(`${status}-phrase`, words.phrases.value.filter(hasStatus));
    }
  }

  getWordIndex(target: EventTarget | null): number | undefined {
    const wordIndex = this.elements.indexOf(target as HTMLElement);
    return wordIndex < 0 ? undefined : wordIndex;
  }

  /** Returns the span of words with at least one character in the browser's selection. */
  getSelectedSpan(): Span | undefined {
    const selection = getSelection();
    if (!selection || selection.isCollapsed || !this.root.contains(selection.anchorNode)) return;
    const range = selection.getRangeAt(0);
    const first = this.findFirstWord((element) => {
      const text = element.firstChild as Text;
      return range.comparePoint(text, text.length - 1) >= 0;
    });
    const last =
      this.findFirstWord((element) => range.comparePoint(element.firstChild as Text, 1) > 0) - 1;
    return first <= last ? { first, last } : undefined;
  }

  /** Returns the index of the first word that the toolbar does not cover. */
  getFirstVisibleIndex(): number {
    return Math.min(this.getVisibleRange().start, this.elements.length - 1);
  }

  /** The indexes of the words in the viewport, from `start` up to but excluding `end`. */
  getVisibleRange(): { start: number; end: number } {
    const top = parseFloat(getComputedStyle(this.root).scrollMarginTop);
    return { start: this.findFirstWordBelow(top), end: this.findFirstWordBelow(innerHeight) };
  }

  private findFirstWordBelow(y: number): number {
    return this.findFirstWord((element) => {
      // Measuring a word far outside the viewport would force the layout of its paragraph.
      const paragraph = (element.parentElement as HTMLElement).getBoundingClientRect();
      const spansY = paragraph.top < y && y < paragraph.bottom;
      return (spansY ? element.getBoundingClientRect() : paragraph).bottom > y;
    });
  }

  isAboveViewportBottom(wordIndex: number): boolean {
    return (this.elements[wordIndex]?.getBoundingClientRect().bottom ?? Infinity) < innerHeight;
  }

  scrollToWord(wordIndex: number, block: ScrollLogicalPosition): void {
    this.elements[wordIndex]?.scrollIntoView({ block });
  }

  /** Styles `spans`, including their spaces, as `::highlight(name)` without changing the DOM. */
  highlight(name: string, spans: Span[], priority = 0): void {
    const highlight = Object.assign(new Highlight(), { priority });
    for (const { first, last } of spans) {
      const [startContainer, endContainer] = [this.elements[first], this.elements[last]];
      if (!startContainer || !endContainer) continue;
      highlight.add(
        new StaticRange({ startContainer, startOffset: 0, endContainer, endOffset: 1 }),
      );
    }
    CSS.highlights.set(name, highlight);
  }

  private findFirstWord(predicate: (element: HTMLElement) => boolean): number {
    return findFirstIndex(this.elements.length, (index) =>
      predicate(this.elements[index] as HTMLElement),
    );
  }
}
