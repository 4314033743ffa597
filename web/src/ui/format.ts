import { computed } from "vue";
import { language } from "./i18n";

// Prefers the browser's regional variant of the language, which sets the day and month order.
const locale = computed(
  () => navigator.languages.find((tag) => tag.split("-")[0] === language.value) ?? language.value,
);
const numberFormat = computed(
  () => new Intl.NumberFormat(locale.value, { maximumFractionDigits: 1 }),
);
const dateFormat = computed(() => new Intl.DateTimeFormat(locale.value, { dateStyle: "medium" }));
const dateTimeFormat = computed(
  () => new Intl.DateTimeFormat(locale.value, { dateStyle: "medium", timeStyle: "medium" }),
);
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export const formatNumber = (value: number) => numberFormat.value.format(value);
export const formatDate = (iso: string) => dateFormat.value.format(new Date(iso));
export const formatTime = (iso: string) => dateTimeFormat.value.format(new Date(iso));

export function formatBytes(bytes: number): string {
  const exponent = Math.min(Math.floor(Math.log2(bytes || 1) / 10), UNITS.length - 1);
  return `${formatNumber(bytes / 1024 ** exponent)} ${UNITS[exponent]}`;
}
