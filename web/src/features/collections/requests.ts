import type { Collection } from "./state";

/** Returns the path parameters of a route of `collection`, with `others` such as `user_id`. */
export const buildCollectionParams = <T extends object>(collection: Collection, others?: T) => ({
  path: { collection_id: collection.id, ...(others as T) },
});
