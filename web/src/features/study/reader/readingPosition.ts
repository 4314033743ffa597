import { onScopeDispose, type Ref } from "vue";
import { onBeforeRouteUpdate } from "vue-router";
import { api, type Schemas } from "@/api/client";
import { ReadTracker } from "./readTracker";
import type { PageRenderer } from "./pageRenderer";
import type { PageWords } from "./pageWords";

const SCROLL_DEBOUNCE_MS = 1000;
/** Until a page has been open this long, scrolling does not replace a position on another page. */
const MAX_GLANCE_MS = 20_000;

/** Sends the reading position to the server after scrolling stops and when the page is left. */
export function useReadingPosition(words: Ref<PageWords>, view: Ref<PageRenderer | undefined>) {
  const { chapter, start: pageStart } = words.value.page;
  const openTime = performance.now();
  const tracker = new ReadTracker();
  let pendingPosition: Schemas["Position"] | undefined;
  let timer: number | undefined;
  let pendingRequest: Promise<unknown> = Promise.resolve();
  let lastScrollY: number | undefined;

  function recordPosition(offset: number) {
    trackVisibleWords();
    pendingPosition = { offset, isGlance: performance.now() - openTime < MAX_GLANCE_MS };
    clearTimeout(timer);
    timer = setTimeout(() => {
      // Paragraphs have estimated heights until they are painted, so the range may have changed.
      trackVisibleWords();
      sendPosition();
    }, SCROLL_DEBOUNCE_MS);
  }

  function trackVisibleWords() {
    if (view.value) tracker.setVisibleRange(view.value.getVisibleRange());
  }

  function sendPosition() {
    clearTimeout(timer);
    if (pendingPosition === undefined) return;
    const readRanges = tracker.listReadRanges().map(({ start, end }) => ({
      start: words.value.getStartOffset(start),
      end: words.value.getStartOffset(end),
    }));
    const request = {
      params: { path: { chapter_id: chapter.id } },
      body: { ...pendingPosition, readRanges },
    };
    pendingPosition = undefined;
    pendingRequest = api
      .PUT("/api/v1/chapters/{chapter_id}/position", { ...request, keepalive: true })
      .catch(() => {}); // The next scroll sends it again.
  }

  function handleScroll() {
    if (lastScrollY === undefined || scrollY === lastScrollY) return;
    lastScrollY = scrollY;
    const wordIndex = view.value?.getFirstVisibleIndex() ?? 0;
    recordPosition(wordIndex > 0 ? words.value.getStartOffset(wordIndex) : pageStart);
  }

  const listenerController = new AbortController();
  const { signal } = listenerController;
  addEventListener("scroll", handleScroll, { signal });
  addEventListener("pagehide", sendPosition, { signal });
  document.addEventListener("visibilitychange", sendPosition, { signal });
  // The router scrolls to the top before this page unmounts, which must not move the position.
  onBeforeRouteUpdate(() => {
    lastScrollY = undefined;
    sendPosition();
  });
  onScopeDispose(() => {
    listenerController.abort();
    sendPosition();
  });

  return {
    /** Must be called after the page has scrolled to its initial `offset`. */
    startTracking(offset: number) {
      lastScrollY = scrollY;
      recordPosition(offset);
    },
    /** After this resolves, no stale position can reach the server after the finish request. */
    async stopTracking() {
      lastScrollY = pendingPosition = undefined;
      await pendingRequest;
    },
  };
}
