import { shallowRef, watch, type Ref } from "vue";
import { baseUrl } from "@/api/baseUrl";

/** Returns a ref that is persisted in localStorage and synchronized across tabs. */
export function createStoredRef<T>(name: string, defaultValue: T): Ref<T> {
  // Two servers behind one reverse proxy share an origin, and therefore localStorage.
  const key = `pkb:${baseUrl.pathname}:${name}`;
  const readValue = (): T => JSON.parse(localStorage.getItem(key) ?? "null") ?? defaultValue;
  const value = shallowRef(readValue());
  watch(value, (newValue) => localStorage.setItem(key, JSON.stringify(newValue)), {
    flush: "sync",
  });
  addEventListener("storage", (event) => {
    if (event.key === key || event.key === null) value.value = readValue();
  });
  return value;
}
