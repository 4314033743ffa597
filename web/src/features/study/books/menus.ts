import { FileText, Pencil, Trash2 } from "@lucide/vue";
import { shallowRef } from "vue";
import { useRouter } from "vue-router";
import { api, type Schemas } from "@/api/client";
import { useAction } from "@/api/requests";
import { buildSourceRoute } from "@/features/source/route";
import type { MenuItem } from "@/ui/menu";
import { uiMessages } from "@/ui/messages";
import { requestConfirmation } from "@/ui/confirmation";
import type { BookSummary } from "./books";
import { t } from "./messages";

export interface Editable {
  title: string;
  /** The confirmation text, which says what a deletion removes and what it keeps. */
  deleteWarning: string;
  rename(title: string): Promise<unknown>;
  remove(): Promise<unknown>;
}

/**
 * Builds the menus of books and chapters. The caller renders a `RenameDialog` while `renameTarget`
 * is set.
 */
export function useBookMenus(reload: () => unknown, onBookDeleted = reload) {
  const router = useRouter();
  const renameTarget = shallowRef<Editable>();

  const deleteTarget = useAction(
    async ({ title, deleteWarning, remove }: Editable, onDeleted: () => unknown) => {
      const confirmation = {
        title: t.deleteTitle(title),
        text: deleteWarning,
        action: uiMessages.delete,
        danger: true,
      };
      if (!(await requestConfirmation(confirmation))) return;
      await remove();
      await onDeleted();
    },
  );

  const buildEditItems = (target: Editable, onDeleted: () => unknown): MenuItem[] => [
    { label: t.rename, icon: Pencil, run: () => (renameTarget.value = target) },
    {
      label: uiMessages.delete,
      icon: Trash2,
      danger: true,
      run: () => deleteTarget.run(target, onDeleted),
    },
  ];

  function buildBookMenu({ id, title, fileId }: BookSummary): (MenuItem | false)[] {
    const params = { path: { book_id: id } };
    const book: Editable = {
      title,
      deleteWarning: fileId ? t.deleteFileBookText : t.deleteText,
      rename: (title) => api.PATCH("/api/v1/books/{book_id}", { params, body: { title } }),
      remove: () => api.DELETE("/api/v1/books/{book_id}", { params }),
    };
    return [
      !!fileId && {
        label: t.openFile,
        icon: FileText,
        run: () => router.push(buildSourceRoute(fileId)),
      },
      ...buildEditItems(book, onBookDeleted),
    ];
  }

  function buildChapterMenu({ id, title }: Schemas["ListedChapter"]): MenuItem[] {
    const params = { path: { chapter_id: id } };
    const chapter: Editable = {
      title,
      deleteWarning: t.deleteText,
      rename: (title) => api.PATCH("/api/v1/chapters/{chapter_id}", { params, body: { title } }),
      remove: () => api.DELETE("/api/v1/chapters/{chapter_id}", { params }),
    };
    return buildEditItems(chapter, reload);
  }

  return { renameTarget, buildBookMenu, buildChapterMenu };
}
