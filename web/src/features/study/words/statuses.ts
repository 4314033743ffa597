import type { Schemas } from "@/api/client";

export type Status = Schemas["Mark"]["status"];

export const STATUSES: Status[] = ["learning", "known", "ignored"];

/** The CSS colour class of each status. */
export const STATUS_TONES: Record<Status, string> = {
  learning: "warning",
  known: "success",
  ignored: "",
};
