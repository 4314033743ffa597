import { useRouter } from "vue-router";
import { baseUrl } from "@/api/baseUrl";
import { unwrapBody } from "@/api/client";
import { getKnowledgeBaseApi } from "@/api/knowledgeBase";
import { useAction } from "@/api/requests";
import { useCollections } from "@/features/collections/state";
import { createBookFromFile } from "@/features/study";
import { uiMessages } from "@/ui/messages";
import { requestConfirmation } from "@/ui/confirmation";
import { downloadUrl } from "@/ui/download";
import { showToast } from "@/ui/toasts";
import { t } from "./messages";
import type { Library, LibraryFile } from "./state";

const getApi = (file: LibraryFile) => getKnowledgeBaseApi(file.collection_id);
const buildFileParams = (file: LibraryFile) => ({ params: { path: { file_id: file.id } } });

/** Returns the actions on library files: download, read, retry, remove and rebuild. */
export function useFileActions() {
  const collections = useCollections();
  const router = useRouter();
  const reloadLibrary = (file?: LibraryFile) =>
    collections.getLibrary(file?.collection_id)?.reload();

  const download = useAction(
    (file: LibraryFile) =>
      unwrapBody(getApi(file).POST("/files/{file_id}/ticket", buildFileParams(file))),
    { onSuccess: ({ url }) => downloadUrl(new URL(`.${url}`, baseUrl).href) },
  );

  const read = useAction((file: LibraryFile) => createBookFromFile(file.id), {
    onSuccess: router.push,
  });

  const retry = useAction(async (files: LibraryFile[]) => {
    for (const file of files) {
      await getApi(file).POST("/files/{file_id}/retry", buildFileParams(file));
    }
    await reloadLibrary(files[0]);
  });

  const remove = useAction(async (files: LibraryFile[]) => {
    const [first, second] = files;
    const title = first && !second ? t.deleteOne(first.filename) : t.deleteMany(files.length);
    if (
      !(await requestConfirmation({
        title,
        text: t.deleteText,
        action: uiMessages.delete,
        danger: true,
      }))
    )
      return;
    for (const file of files) {
      await getApi(file).DELETE("/files/{file_id}", buildFileParams(file));
    }
    await reloadLibrary(first);
    showToast(t.deleted(files.length));
  });

  const rebuild = useAction(async (library: Library) => {
    if (
      !(await requestConfirmation({
        title: t.rebuildTitle,
        text: t.rebuildText,
        action: t.rebuild,
      }))
    )
      return;
    await getKnowledgeBaseApi(library.collectionId).POST("/rebuild");
    await library.reload();
  });

  return { download, read, retry, remove, rebuild };
}

export type FileActions = ReturnType<typeof useFileActions>;
