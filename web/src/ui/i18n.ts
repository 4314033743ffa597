import { watchEffect } from "vue";
import { createStoredRef } from "./storage";

export const language = createStoredRef<"en" | "zh">(
  "language",
  navigator.language.startsWith("zh") ? "zh" : "en",
);

watchEffect(() => (document.documentElement.lang = language.value === "zh" ? "zh-CN" : "en"));

/**
 * Returns a proxy that reads a feature's messages in the current language. A missing translation is
 * a type error.
 */
export function defineMessages<T extends object>(messages: { en: T; zh: NoInfer<T> }): T {
  return new Proxy(messages.en, { get: (_, key) => Reflect.get(messages[language.value], key) });
}

/** Formats `count` with an English noun: "1 file", "1,200 files". */
export function formatCount(count: number, singular: string, pluralForm = `${singular}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? singular : pluralForm}`;
}
