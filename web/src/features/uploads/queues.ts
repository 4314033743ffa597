/** Provides one upload queue for each collection. */

import { inject, onScopeDispose, provide, shallowReactive, shallowRef } from "vue";
import type { InjectionKey } from "vue";
import { onAccountChange, session } from "@/api/session";
import { useLibrary, type Library } from "@/features/library/state";
import { requestConfirmation } from "@/ui/confirmation";
import { t } from "./messages";
import { createUploadStatus, UploadQueue, type UploadStatus } from "./queue";

export interface UploadTarget {
  library: Library;
  directory: string;
}

// `retained` outlives the session, so that the user's unsent files are listed after the next login.
let retained = { userId: "", statuses: new Map<string, UploadStatus>() };

function createUploads() {
  const userId = session.value?.user.id ?? "";
  if (retained.userId !== userId) retained = { userId, statuses: new Map() };
  const { statuses } = retained;
  const queues = shallowReactive(new Map<Library, UploadQueue>());
  const listQueues = () => [...queues.values()];
  const isUploading = () => listQueues().some(({ status }) => status.pendingSelectionCount);

  function getQueue(library: Library): UploadQueue {
    const status = statuses.get(library.collectionId) ?? createUploadStatus();
    const queue = queues.get(library) ?? new UploadQueue(library, status);
    statuses.set(library.collectionId, status);
    queues.set(library, queue);
    return queue;
  }

  const confirmLogout = async (): Promise<boolean> =>
    !(isUploading() || listQueues().some(({ report }) => report.value.unsent.length)) ||
    requestConfirmation({ title: t.logOutTitle, text: t.logOutText, action: t.logOut });

  /** Where dropped files go, while a page displays a directory that the user may change. */
  const dropTarget = shallowRef<UploadTarget>();
  return { getQueue, listQueues, isUploading, confirmLogout, dropTarget };
}

type Uploads = ReturnType<typeof createUploads>;
const UPLOADS_KEY: InjectionKey<Uploads> = Symbol();

export function provideUploads(personal: Library): Uploads {
  const uploads = createUploads();
  uploads.getQueue(personal);
  const warnBeforeUnload = (event: Event) => uploads.isUploading() && event.preventDefault();
  addEventListener("beforeunload", warnBeforeUnload);
  // Stops synchronously, so that no file of this user is sent with the next user's session.
  onAccountChange(() => uploads.listQueues().forEach((queue) => queue.stop()));
  onScopeDispose(() => removeEventListener("beforeunload", warnBeforeUnload));
  provide(UPLOADS_KEY, uploads);
  return uploads;
}

export const useUploads = () => inject(UPLOADS_KEY) as Uploads;

/** Returns the queue of the collection that `useLibrary` selects. */
export const useUploadQueue = () => useUploads().getQueue(useLibrary());
