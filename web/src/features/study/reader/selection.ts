/** Tracks the word panel's span, which a click, the browser's selection or the keyboard sets. */

import { computed, onScopeDispose, shallowRef, watch, type Ref } from "vue";
import { useShortcuts } from "../shortcuts";
import type { PageRenderer } from "./pageRenderer";
import type { PageWords, Span } from "./pageWords";

export function useWordSelection(words: Ref<PageWords>, view: Ref<PageRenderer | undefined>) {
  // As in a text editor, Shift with an arrow key moves `focus` while `anchor` stays fixed.
  const endpoints = shallowRef<{ anchor: number; focus: number }>();
  const selectedSpan = computed<Span | undefined>(() => {
    if (!endpoints.value) return undefined;
    const { anchor, focus } = endpoints.value;
    return { first: Math.min(anchor, focus), last: Math.max(anchor, focus) };
  });
  let lastFocus: number | undefined;
  let isDragging = false;
  let isMousePointer = false;

  function selectSpan(span?: Span) {
    getSelection()?.removeAllRanges();
    endpoints.value = span && { anchor: span.first, focus: span.last };
  }

  function applyBrowserSelection() {
    const span = !isDragging && view.value?.getSelectedSpan();
    if (span) endpoints.value = { anchor: span.first, focus: span.last };
  }

  function handlePointerDown(event: PointerEvent) {
    isMousePointer = event.pointerType === "mouse";
    isDragging = isMousePointer && event.button === 0;
    if (isDragging && !event.shiftKey) getSelection()?.removeAllRanges();
  }

  function handlePointerUp() {
    if (!isDragging) return;
    isDragging = false;
    applyBrowserSelection();
  }

  function handleClick(event: MouseEvent) {
    if (isMousePointer && view.value?.getSelectedSpan()) return; // This click ends a drag selection.
    const wordIndex = view.value?.getWordIndex(event.target);
    selectSpan(wordIndex === undefined ? undefined : { first: wordIndex, last: wordIndex });
  }

  function moveSelection(delta: number, shouldExtend: boolean) {
    const [current, span] = [endpoints.value, selectedSpan.value];
    if (current && shouldExtend) {
      const focus = current.focus + delta;
      const [first, last] = [Math.min(current.anchor, focus), Math.max(current.anchor, focus)];
      if (!words.value.canSave({ first, last })) return;
      getSelection()?.removeAllRanges();
      endpoints.value = { anchor: current.anchor, focus };
      return;
    }
    const wordIndex = span ? (delta < 0 ? span.first : span.last) + delta : getInitialWordIndex();
    if (wordIndex >= 0 && wordIndex < words.value.count)
      selectSpan({ first: wordIndex, last: wordIndex });
  }

  function getInitialWordIndex() {
    const firstVisibleIndex = view.value?.getFirstVisibleIndex() ?? 0;
    return lastFocus !== undefined && view.value?.isAboveViewportBottom(lastFocus)
      ? Math.max(firstVisibleIndex, lastFocus)
      : firstVisibleIndex;
  }

  watch(
    [endpoints, view],
    () => {
      view.value?.highlight("chosen", selectedSpan.value ? [selectedSpan.value] : [], 1);
      if (!endpoints.value) return;
      lastFocus = endpoints.value.focus;
      if (selectedSpan.value && words.value.canSave(selectedSpan.value))
        view.value?.scrollToWord(lastFocus, "nearest");
    },
    { flush: "post" },
  );

  useShortcuts({
    ArrowLeft: (event) => moveSelection(-1, event.shiftKey),
    ArrowRight: (event) => moveSelection(1, event.shiftKey),
    Escape: () => selectSpan(),
  });
  const listenerController = new AbortController();
  const { signal } = listenerController;
  document.addEventListener("selectionchange", applyBrowserSelection, { signal });
  document.addEventListener("pointerup", handlePointerUp, { signal });
  document.addEventListener("pointercancel", handlePointerUp, { signal });
  onScopeDispose(() => listenerController.abort());

  return {
    selectedSpan,
    selectSpan,
    listeners: { pointerdown: handlePointerDown, click: handleClick },
  };
}
