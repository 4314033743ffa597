import { api, unwrapData } from "@/api/client";
import { formatDate } from "@/ui/format";
import { requestConfirmation } from "@/ui/confirmation";
import { showToast } from "@/ui/toasts";
import { t } from "./messages";

export async function undoImport(importId: string): Promise<void> {
  const params = { path: { import_id: importId } };
  const result = await unwrapData(
    api.POST("/api/v1/vocabulary/imports/{import_id}/undo", { params }),
  );
  showToast(t.undone(result.termCount));
}

/** Undoes the newest import that still has unchanged words, after a confirmation. */
export async function undoLastImport(): Promise<void> {
  const [last] = (await unwrapData(api.GET("/api/v1/vocabulary/imports"))).items;
  if (!last) return showToast(t.nothingToUndo);
  const text = t.undoText(last.termCount, formatDate(last.createdAt));
  if (await requestConfirmation({ title: t.undoLast, text, action: t.undo, danger: true })) {
    await undoImport(last.id);
  }
}
