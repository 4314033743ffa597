import { onScopeDispose } from "vue";

/**
 * Registers `handlers` by `KeyboardEvent.key`. Key events that belong to a form field, dialog or
 * menu are ignored.
 */
export function useShortcuts(handlers: Record<string, (event: KeyboardEvent) => unknown>): void {
  function handleKeydown(event: KeyboardEvent) {
    const handler = handlers[event.key];
    if (!handler || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const excludedSelectors = ["[role=dialog], [role=menu]"];
    if (event.key !== "Escape") excludedSelectors.push("input, textarea, select");
    if (event.key === " " || event.key === "Enter")
      excludedSelectors.push("main :is(a, button, summary)");
    if (event.key === "Enter") excludedSelectors.push("a, button");
    if (event.defaultPrevented || (event.target as Element).closest(excludedSelectors.join()))
      return;
    event.preventDefault();
    handler(event);
  }
  addEventListener("keydown", handleKeydown);
  onScopeDispose(() => removeEventListener("keydown", handleKeydown));
}
