import type { Schemas } from "@/api/client";

export type BookSummary = Schemas["BookSummary"];

const POLL_INTERVAL_MS = 400;

/** Returns the status of the book's file job, or else its highest-priority chapter status. */
export function getBookStatus({ job, chapterCounts }: BookSummary): Schemas["Job"]["status"] {
  const statusesByPriority = ["processing", "pending", "failed"] as const;
  return job?.status ?? statusesByPriority.find((status) => chapterCounts[status]) ?? "ready";
}

export const getPollInterval = (books: BookSummary[]) =>
  books.some((book) => ["pending", "processing"].includes(getBookStatus(book))) && POLL_INTERVAL_MS;

/** Rounds down, so that the result is 100 only if `part` equals `total`. */
export const computePercent = (part: number, total: number) =>
  Math.floor((100 * part) / (total || 1));

export const buildChapterRoute = (
  chapterId: string,
  query: { page?: number; at?: number } = {},
) => ({
  path: `/books/read/${chapterId}`,
  query,
});
