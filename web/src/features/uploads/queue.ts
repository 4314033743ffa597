/** One collection's upload queue, which keeps running across page navigation. */

import { computed, shallowReactive } from "vue";
import { unwrapBody, type Schemas } from "@/api/client";
import { hasStatus, isAbortError } from "@/api/errors";
import { getKnowledgeBaseApi } from "@/api/knowledgeBase";
import { session } from "@/api/session";
import { getExtension } from "@/features/library/fileTypes";
import { joinPaths } from "@/features/library/paths";
import type { Library } from "@/features/library/state";
import { requestConfirmation } from "@/ui/confirmation";
import { inspectFiles, type HashedFile } from "./validation";
import { t } from "./messages";
import { applyExclusions } from "./exclusions";
import type { SelectedFile } from "./selection";
import { findConflicts, findCopies, planUploads, type Conflict, type Decision } from "./planner";
import { buildReport, type Omission, type Receipt } from "./report";
import { computeBatchSize, sendBatch, type Upload } from "./batch";

type State = Schemas["State"];
type StoredFile = Schemas["File"];

export interface ConflictPrompt {
  conflicts: Conflict<HashedFile, StoredFile>[];
  /** Takes one decision for each of `conflicts`. */
  resolve: (decisions: Decision<StoredFile>[]) => void;
}

export const createUploadStatus = () =>
  shallowReactive({
    /**
     * Selections are processed sequentially, so that each is planned against the current library
     * state.
     */
    pendingSelectionCount: 0,
    waiting: [] as Upload[],
    sending: [] as Upload[],
    sentBytes: 0,
    isPaused: false,
    receipts: [] as Receipt[],
    omitted: [] as Omission[],
    conflictPrompt: undefined as ConflictPrompt | undefined,
  });

export type UploadStatus = ReturnType<typeof createUploadStatus>;

export class UploadQueue {
  readonly report = computed(() =>
    buildReport(this.status.receipts, this.status.omitted, this.library.data?.files ?? []),
  );
  private queueTail = Promise.resolve();
  private controller = new AbortController();

  constructor(
    private readonly library: Library,
    readonly status: UploadStatus,
  ) {}

  /** The paths of `selectedFiles` are relative to `directory`. */
  addFiles = (selectedFiles: SelectedFile[], directory = ""): void => {
    const { status } = this;
    // An unsent file stays listed until it is selected again or dismissed.
    const paths = new Set(selectedFiles.map(({ path }) => joinPaths(directory, path)));
    const previous = status.pendingSelectionCount ? status.omitted : this.report.value.unsent;
    status.omitted = previous.filter(({ path, file }) => !file || !paths.has(path));
    if (!status.pendingSelectionCount) status.receipts = [];
    status.pendingSelectionCount++;
    const { signal } = this.controller;
    this.queueTail = this.queueTail.then(async () => {
      try {
        await this.processSelection(selectedFiles, directory, signal);
      } catch (error) {
        this.recordError(prependDirectory(selectedFiles, directory), error);
      }
      status.pendingSelectionCount--;
    });
  };

  retry = (): void => this.addFiles(this.report.value.unsent);

  dismiss = (): void => void Object.assign(this.status, { receipts: [], omitted: [] });

  stop = (): void => {
    this.controller.abort();
    this.controller = new AbortController();
    this.status.conflictPrompt?.resolve([]);
  };

  private async processSelection(
    selectedFiles: SelectedFile[],
    directory: string,
    signal: AbortSignal,
  ) {
    const { status } = this;
    const api = getKnowledgeBaseApi(this.library.collectionId);
    let state: State = await unwrapBody(api.GET("", { signal }));
    const { files, invalid } = await inspectFiles(
      prependDirectory(await this.filterSelection(selectedFiles, state), directory),
      state,
      signal,
    );
    signal.throwIfAborted();
    const decisions = await this.promptForDecisions(findConflicts(files, state.files));
    signal.throwIfAborted();
    const { uploads, duplicates, skipped } = planUploads(files, state.files, decisions);
    this.recordOmissions([
      ...invalid,
      ...duplicates.map(({ file, entry }) => describeDuplicate(file.path, entry.path)),
      ...skipped.map(({ path }) => ({ path, reason: t.oldVersionKept })),
    ]);
    status.waiting = uploads;
    while (status.waiting.length && !signal.aborted) {
      const batchSize = computeBatchSize(status.waiting, state);
      const batch = status.waiting.slice(0, batchSize || 1);
      if (batchSize) state = await this.sendOrBisect(batch, state, signal);
      else
        this.recordOmissions(batch.map(({ source }) => ({ ...source, reason: t.quotaExceeded })));
      status.waiting = status.waiting.slice(batch.length);
      this.deferCopies(batch, state);
    }
    const unsent = status.waiting.map(({ source }) => source);
    this.recordError(unsent, signal.reason);
    Object.assign(status, { waiting: [], sending: [] });
  }

  /** Drops excluded files, and the source code of a directory unless the user confirms it. */
  private async filterSelection(selectedFiles: SelectedFile[], { limits }: State) {
    const { included, excluded } = await applyExclusions(selectedFiles);
    const isCode = ({ path }: SelectedFile) =>
      path.includes("/") && limits.code_extensions.includes(getExtension(path));
    const codeFiles = included.filter(isCode);
    const includeCode =
      !codeFiles.length ||
      (await requestConfirmation({
        title: t.codeTitle(codeFiles.length),
        text: t.codeText,
        action: t.addCode,
      }));
    this.recordOmissions([
      ...(includeCode ? [] : codeFiles).map(({ path }) => ({ path, reason: t.codeSkipped })),
      ...excluded.map(({ path }) => ({ path, reason: t.excluded })),
    ]);
    return includeCode ? included : included.filter((item) => !isCode(item));
  }

  /** A copy is retried with a failed replacement, which would otherwise erase its content. */
  private deferCopies(batch: Upload[], state: State) {
    const { status } = this;
    for (const { source, replaces } of batch) {
      const failure = replaces && status.omitted.find(({ file }) => file === source.file);
      if (!failure) continue;
      const copies = findCopies(status.waiting, state.files, replaces);
      this.recordOmissions(copies.map((copy) => ({ ...copy.source, reason: failure.reason })));
      status.waiting = status.waiting.filter((upload) => !copies.includes(upload));
    }
  }

  private async promptForDecisions(conflicts: ConflictPrompt["conflicts"]) {
    const decisions = await new Promise<Decision<StoredFile>[]>((resolve) => {
      if (conflicts.length) this.status.conflictPrompt = { conflicts, resolve };
      else resolve([]);
    });
    this.status.conflictPrompt = undefined;
    return new Map(conflicts.map(({ file }, index) => [file, decisions[index] ?? "skip"]));
  }

  /** A batch is atomic, so a rejected one is bisected. Returns the newest known state. */
  private async sendOrBisect(batch: Upload[], state: State, signal: AbortSignal): Promise<State> {
    try {
      const response = await this.sendWithRetry(batch, signal);
      // The report reads each file's status from the library, which must not predate the upload.
      await this.library.reload();
      const paths = new Map(response.files.map((file) => [file.id, file.path]));
      const duplicates = batch.flatMap(({ source }, index) => {
        const receipt = response.accepted[index];
        if (receipt?.outcome !== "duplicate") return [];
        return describeDuplicate(source.path, paths.get(receipt.id) ?? source.path);
      });
      this.recordOmissions(duplicates);
      const receipts = response.accepted.filter(({ outcome }) => outcome !== "duplicate");
      this.status.receipts = this.status.receipts.concat(receipts);
      return response;
    } catch (error) {
      // A file that changed on disk after its selection fails with status 0.
      if (batch.length > 1 && hasStatus(error, 0, 400, 413, 415, 422)) {
        const middle = batch.length >> 1;
        const next = await this.sendOrBisect(batch.slice(0, middle), state, signal);
        return this.sendOrBisect(batch.slice(middle), next, signal);
      }
      const previousIds = new Set(state.files.map(({ id }) => id));
      this.recordError(
        batch.map(({ source, path }) => ({ ...source, request: { path, previousIds } })),
        error,
      );
      if (session.value) await this.library.reload();
      return state;
    }
  }

  private async sendWithRetry(batch: Upload[], signal: AbortSignal) {
    for (;;) {
      Object.assign(this.status, { sending: batch, sentBytes: 0, isPaused: false });
      const response = await sendBatch(
        this.library.collectionId,
        batch,
        signal,
        (bytes) => (this.status.sentBytes = bytes),
      );
      if (typeof response !== "number") return response;
      this.status.isPaused = true;
      await new Promise((endDelay) => {
        signal.onabort = endDelay;
        setTimeout(endDelay, 1000 * response);
      });
    }
  }

  private recordError(items: Omit<Omission, "reason">[], error: unknown) {
    const reason = isAbortError(error) ? t.stopped : ((error as Error | undefined)?.message ?? "");
    const isPermanent = hasStatus(error, 400, 415);
    this.recordOmissions(
      items.map((item) => ({ ...(isPermanent ? { path: item.path } : item), reason })),
    );
  }

  private recordOmissions(omissions: Omission[]) {
    this.status.omitted = this.status.omitted.concat(omissions);
  }
}

const prependDirectory = (selectedFiles: SelectedFile[], directory: string) =>
  selectedFiles.map(({ file, path }) => ({ file, path: joinPaths(directory, path) }));

function describeDuplicate(path: string, storedPath: string): Omission {
  return { path, reason: storedPath === path ? t.duplicate : t.duplicateOf(storedPath) };
}
