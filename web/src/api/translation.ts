/** Translates the server's errors, warnings and progress reports by their code. */

import { language } from "@/ui/i18n";

export interface ServerMessage {
  error_code?: string | null;
  params?: Record<string, unknown> | null;
  /** The English message. */
  text?: string | null;
}

/** Chinese templates by code, in which `{name}` stands for a parameter. */
const TEMPLATES: Record<string, string | undefined> = Object.assign(
  {},
  ...Object.values(import.meta.glob("./translations/*.json", { eager: true, import: "default" })),
);

export function translateMessage({ error_code, params, text }: ServerMessage): string {
  const template = language.value === "zh" && TEMPLATES[error_code ?? ""];
  if (!template || error_code === "unclassified") return text ?? "";
  return template.replace(/\{(\w+)\}/g, (_, name: string) => formatValue(params?.[name]));
}

/** Returns the error of a failed file, or an empty string. */
export function translateError(file: ServerMessage & { error?: string | null }): string {
  return translateMessage({ ...file, text: file.error });
}

function formatValue(value: unknown): string {
  if (Array.isArray(value)) {
    return value.map(formatValue).join(typeof value[0] === "object" ? "" : "、");
  }
  if (typeof value === "number") return value.toLocaleString("zh");
  return value && typeof value === "object" ? translateMessage(value) : String(value ?? "");
}
