import { language } from "@/ui/i18n";

export const getTimeZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

const UNIT_SECONDS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60 };

/** Formats `seconds` in the largest unit that is not longer than it: "10 min", "3 days". */
export function formatInterval(seconds: number): string {
  const [unit, unitSeconds] = Object.entries(UNIT_SECONDS).find(
    ([, unitSeconds]) => seconds >= unitSeconds,
  ) ?? ["minute", 60];
  const maximumFractionDigits = unitSeconds > UNIT_SECONDS.day ? 1 : 0;
  const format = { style: "unit", unit, maximumFractionDigits } as const;
  return Math.max(1, seconds / unitSeconds).toLocaleString(language.value, format);
}

export const getSecondsUntil = (iso: string) => (Date.parse(iso) - Date.now()) / 1000;
