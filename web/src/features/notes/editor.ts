/** The state of the note editor. */

import { computed, onScopeDispose, shallowReactive, shallowRef } from "vue";
import { hasStatus } from "@/api/errors";
import { useAction } from "@/api/requests";
import { session } from "@/api/session";
import { joinPaths, normalizePath } from "@/features/library/paths";
import { findUnusedPath } from "@/features/uploads/planner";
import { t } from "./messages";
import { fetchFiles, fetchVersion, findNewestFile, storeVersion } from "./requests";
import type { NoteVersion } from "./requests";

interface Draft {
  /** The version that `text` is based on. Undefined until a new note is saved. */
  base?: NoteVersion;
  /** The typed name of a new note. */
  name: string;
  text: string;
}

export interface Conflict {
  path: string;
  /** The version that is stored instead of the draft's base. Undefined if the note was deleted. */
  current?: NoteVersion;
}

const MAX_DEFAULT_NAME_LENGTH = 60;

// An unsaved draft outlives an expired session, and is restored when its note is opened again.
const retainedDrafts = new Map<string, Draft>();

/** Derives a name from the first line of `text`, without characters that file systems reject. */
function deriveName(text: string): string {
  const firstLine = /[^#\s].*/.exec(text)?.[0] ?? "";
  const characters = [...firstLine.replace(/[/\\:*?"<>|`]/g, " ").replace(/\s+/g, " ")];
  return characters
    .slice(0, MAX_DEFAULT_NAME_LENGTH)
    .join("")
    .replace(/^[. ]+|[. ]+$/g, "");
}

/** Edits `initialVersion` or, without it, a new note in `directory`. */
export function useNoteEditor(
  collectionId: string,
  directory: string,
  initialVersion: NoteVersion | undefined,
  onSaved: (version: NoteVersion) => unknown,
) {
  const userId = session.value?.user.id;
  const getDraftKey = (base?: NoteVersion) => `${userId} ${collectionId} ${base?.file.document_id}`;
  const draft = shallowReactive<Draft>(
    retainedDrafts.get(getDraftKey(initialVersion)) ?? {
      base: initialVersion,
      name: "",
      text: initialVersion?.text ?? "",
    },
  );
  retainedDrafts.delete(getDraftKey(initialVersion));
  const conflict = shallowRef<Conflict>();
  const isDirty = computed(() => draft.text !== (draft.base?.text ?? ""));
  const defaultName = computed(() => deriveName(draft.text) || t.untitled);
  const path = computed(() => {
    const name = normalizePath(draft.name) || defaultName.value;
    return draft.base?.file.path ?? joinPaths(directory, /\.md$/i.test(name) ? name : `${name}.md`);
  });
  onScopeDispose(() => isDirty.value && retainedDrafts.set(getDraftKey(draft.base), draft));

  /** Returns the stored version, or undefined after it has set `conflict`. */
  async function storeDraft(path: string, base?: NoteVersion): Promise<NoteVersion | undefined> {
    try {
      const version = await storeVersion(collectionId, path, draft.text, base);
      conflict.value = undefined;
      return (draft.base = version);
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      const files = await fetchFiles(collectionId);
      const isAtPath = (file: { path: string }) => file.path === path;
      if (!base) throw files.some(isAtPath) ? new Error(t.nameInUse(path)) : error;
      const current =
        findNewestFile(files, ({ document_id }) => document_id === base.file.document_id) ??
        findNewestFile(files, isAtPath);
      if (current?.id !== base.file.id) {
        const version = current && (await fetchVersion(collectionId, current));
        conflict.value = { path: current?.path ?? path, current: version };
        return undefined;
      }
      if (current.path === path) throw error;
      return storeDraft(current.path, base); // It was only moved or renamed.
    }
  }

  const save = useAction(
    async (mode: "normal" | "overwrite" | "copy") => {
      if (mode === "normal" || !conflict.value) return storeDraft(path.value, draft.base);
      if (mode === "overwrite") return storeDraft(conflict.value.path, conflict.value.current);
      const usedPaths = new Set((await fetchFiles(collectionId)).map((file) => file.path));
      return storeDraft(findUnusedPath(conflict.value.path, (other) => usedPaths.has(other)));
    },
    { inlineError: true, onSuccess: (version) => version && onSaved(version) },
  );

  /** Replaces the text with that of `version`. */
  function resetDraft(version = draft.base) {
    Object.assign(draft, { base: version, text: version?.text ?? "" });
    conflict.value = undefined;
  }

  return { draft, conflict, isDirty, defaultName, path, save, resetDraft };
}
