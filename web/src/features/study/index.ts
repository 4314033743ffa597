/** The study feature's public interface. Its pages are lazy-loaded as one chunk. */

import { BookOpen, ChartColumn, Layers, WholeWord } from "@lucide/vue";
import type { RouteLocationRaw, RouteRecordRaw } from "vue-router";
import { api, unwrapData } from "@/api/client";
import * as cards from "@/features/cards";
import type { NavigationEntry } from "@/shell/navigation";
import { titles } from "./titles";

const lazyLoadPage = (name: keyof typeof import("./pages")) => async () =>
  (await import("./pages"))[name];

export const routes: RouteRecordRaw[] = [
  { path: "/books", component: lazyLoadPage("BookListPage") },
  { path: "/books/:bookId", component: lazyLoadPage("BookPage"), props: true },
  {
    path: "/books/read/:chapterId",
    component: lazyLoadPage("ReaderPage"),
    props: ({ params, query }) => ({
      chapterId: params.chapterId,
      pageNumber: Number(query.page) || undefined,
      offset: query.at ? Number(query.at) : undefined,
    }),
  },
  {
    path: "/review",
    component: lazyLoadPage("ReviewPage"),
    props: ({ query }) => ({ scope: query.scope?.toString() }),
  },
  ...cards.routes,
  { path: "/vocabulary", component: lazyLoadPage("VocabularyPage") },
  { path: "/progress", component: lazyLoadPage("ProgressPage") },
];

export const navigation: NavigationEntry[] = [
  { to: "/books", icon: BookOpen, label: () => titles.books, tab: true },
  { to: "/review", icon: Layers, label: () => titles.review, tab: true },
  cards.navigationEntry,
  { to: "/vocabulary", icon: WholeWord, label: () => titles.vocabulary },
  { to: "/progress", icon: ChartColumn, label: () => titles.progress },
];

/** Creates a book from the library file `fileId`, and returns the book's route. */
export async function createBookFromFile(fileId: string): Promise<RouteLocationRaw> {
  const { bookId } = await unwrapData(api.POST("/api/v1/file-books", { body: { fileId } }));
  return `/books/${bookId}`;
}
