import { Languages, Moon, Sun } from "@lucide/vue";
import { computed, ref, watchEffect } from "vue";
import { language } from "@/ui/i18n";
import { createStoredRef } from "@/ui/storage";
import type { MenuItem } from "@/ui/menu";
import { t } from "./messages";

const theme = createStoredRef<"light" | "dark" | "system">("theme", "system");
watchEffect(() => (document.documentElement.dataset.theme = theme.value));

const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = ref(darkModeQuery.matches);
darkModeQuery.addEventListener("change", () => (systemIsDark.value = darkModeQuery.matches));
const isDark = computed(() =>
  theme.value === "system" ? systemIsDark.value : theme.value === "dark",
);

/** Toggling to the system's current theme resets the preference to "system". */
function toggleTheme() {
  theme.value = isDark.value !== systemIsDark.value ? "system" : isDark.value ? "light" : "dark";
}

export const preferenceItems = computed<MenuItem[]>(() => [
  {
    label: t.otherLanguage,
    icon: Languages,
    run: () => (language.value = language.value === "en" ? "zh" : "en"),
  },
  {
    label: isDark.value ? t.lightTheme : t.darkTheme,
    icon: isDark.value ? Sun : Moon,
    run: toggleTheme,
  },
]);
