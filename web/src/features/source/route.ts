import type { RouteLocationRaw } from "vue-router";

/** Returns the viewer route of `fileId`, at the passage `chunk` and highlighting the query `q`. */
export function buildSourceRoute(fileId: string, chunk?: string, q?: string): RouteLocationRaw {
  return { path: `/library/${fileId}`, query: { chunk, q } };
}
