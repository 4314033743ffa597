import { watchEffect } from "vue";

/** Keeps `document.title` in sync with `title`. */
export function useTitle(title: () => string): void {
  watchEffect(() => (document.title = `${title()} · personal-kb`));
}
