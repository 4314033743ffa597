import { computed, onScopeDispose, ref, watch, type Ref } from "vue";
import type { PageRenderer } from "./pageRenderer";
import type { PageWords, Span } from "./pageWords";

/** The source file's page of the selected word, or else of the first word on the screen. */
export function useSourcePage(
  words: Ref<PageWords>,
  view: Ref<PageRenderer | undefined>,
  selectedSpan: Readonly<Ref<Span | undefined>>,
) {
  const firstVisibleIndex = ref(0);

  function trackFirstVisibleWord() {
    if (words.value.page.sourcePages.length > 1)
      firstVisibleIndex.value = Math.max(view.value?.getFirstVisibleIndex() ?? 0, 0);
  }

  addEventListener("scroll", trackFirstVisibleWord, { passive: true });
  onScopeDispose(() => removeEventListener("scroll", trackFirstVisibleWord));
  watch(view, trackFirstVisibleWord);

  return computed(() => {
    const offset = words.value.getStartOffset(selectedSpan.value?.first ?? firstVisibleIndex.value);
    return words.value.page.sourcePages.findLast(({ start }) => start <= offset)?.page;
  });
}
