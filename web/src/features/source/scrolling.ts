/** Scrolls `pane` to the current passage, and further if its first highlight is out of view. */
export function scrollToCurrentPassage(pane: Element | null): void {
  pane?.querySelector("[aria-current]")?.scrollIntoView({ block: "start" });
  pane
    ?.querySelector("[aria-current] mark")
    ?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
