import { shallowRef } from "vue";
import { onAccountChange } from "@/api/session";

interface Toast {
  id: number;
  text: string;
  tone: "success" | "danger";
}

export const toasts = shallowRef<Toast[]>([]);
let lastId = 0;

export function showToast(text: string, tone: Toast["tone"] = "success"): void {
  const id = ++lastId;
  toasts.value = [...toasts.value.filter((other) => other.text !== text), { id, text, tone }];
  const removeToast = () => (toasts.value = toasts.value.filter((other) => other.id !== id));
  setTimeout(removeToast, tone === "danger" ? 8000 : 3000);
}

onAccountChange(() => (toasts.value = []));
