/** Marks the passages of cards in the viewer, with the CSS Custom Highlight API. */

import { watchEffect } from "vue";
import type { Card } from "../cards";
import { VisibleText } from "../selection/visibleText";

const HIGHLIGHT_NAME = "card";

/** Returns the element that has the document's text, in whichever view `viewer` displays. */
export const findTextRoot = (viewer: Element) =>
  viewer.querySelector<HTMLElement>(".text-layer, .groups, .document");

function findMarks(viewer: Element, cards: Card[]): { card: Card; range: Range }[] {
  const root = findTextRoot(viewer);
  if (!root || !cards.length) return [];
  const [visibleText, page] = [new VisibleText(root), Number(root.dataset.page)];
  return cards.flatMap((card) => {
    const { anchor, locators = [] } = card.source?.location ?? {};
    if (!anchor?.quote || (page && !locators.some((locator) => locator.page === page))) return [];
    // The source of a link or formula has other letters than its rendering, which `text` has.
    const range =
      visibleText.findRange(anchor) ?? visibleText.findRange({ ...anchor, quote: card.text });
    return range ? [{ card, range }] : [];
  });
}

/** Keeps the marks current while the view changes, and reports a click on one to `onClick`. */
export function useMarks(
  getViewer: () => HTMLElement,
  getCards: () => Card[],
  onClick: (card: Card) => void,
): void {
  watchEffect((onCleanup) => {
    const [viewer, cards] = [getViewer(), getCards()];
    if (!cards.length || !("highlights" in CSS)) return;
    let marks: ReturnType<typeof findMarks> = [];
    let frameId = 0;

    function updateMarks() {
      cancelAnimationFrame(frameId);
      frameId = requestAnimationFrame(() => {
        marks = findMarks(viewer, cards);
        CSS.highlights.set(HIGHLIGHT_NAME, new Highlight(...marks.map(({ range }) => range)));
      });
    }

    function handleClick({ clientX: x, clientY: y, target }: MouseEvent) {
      if (getSelection()?.type === "Range" || (target as Element).closest("a, button")) return;
      if (!findTextRoot(viewer)?.contains(target as Node)) return;
      const containsPoint = (box: DOMRect) =>
        box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
      const mark = marks.find(({ range }) => [...range.getClientRects()].some(containsPoint));
      if (mark) onClick(mark.card);
    }

    const observer = new MutationObserver((records) => {
      if (records.some(({ target }) => !viewer.querySelector("header")?.contains(target)))
        updateMarks();
    });
    observer.observe(viewer, { childList: true, subtree: true });
    viewer.addEventListener("click", handleClick);
    updateMarks();
    onCleanup(() => {
      observer.disconnect();
      viewer.removeEventListener("click", handleClick);
      cancelAnimationFrame(frameId);
      CSS.highlights.delete(HIGHLIGHT_NAME);
    });
  });
}
