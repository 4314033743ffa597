/** Tracks which words of a page were read: displayed for `MIN_DISPLAY_MS`, then scrolled past. */

/** Word indexes, from `start` up to but excluding `end`. */
export interface WordRange {
  start: number;
  end: number;
}

const MIN_DISPLAY_MS = 1000;

export class ReadTracker {
  private visible: WordRange = { start: 0, end: 0 };
  private readonly displayStartTimes: number[] = [];
  private readonly isRead: boolean[] = [];

  /** Must be called with the words in the viewport, initially and after each scroll. */
  setVisibleRange(visible: WordRange): void {
    const [previous, now] = [this.visible, performance.now()];
    for (
      let wordIndex = previous.start;
      wordIndex < Math.min(previous.end, visible.start);
      wordIndex++
    ) {
      this.isRead[wordIndex] ||= now - (this.displayStartTimes[wordIndex] ?? now) >= MIN_DISPLAY_MS;
    }
    for (let wordIndex = visible.start; wordIndex < visible.end; wordIndex++) {
      if (wordIndex < previous.start || wordIndex >= previous.end)
        this.displayStartTimes[wordIndex] = now;
    }
    this.visible = visible;
  }

  listReadRanges(): WordRange[] {
    const ranges: WordRange[] = [];
    this.isRead.forEach((isRead, wordIndex) => {
      if (!isRead) return;
      const last = ranges.at(-1);
      if (last?.end === wordIndex) last.end++;
      else ranges.push({ start: wordIndex, end: wordIndex + 1 });
    });
    return ranges;
  }
}
