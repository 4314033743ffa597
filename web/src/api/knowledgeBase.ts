/** The knowledge-base routes, which every collection has under its own prefix. */

import createClient from "openapi-fetch";
import { baseUrl } from "./baseUrl";
import { sendRequest } from "./client";
import type { paths } from "./schema";
import { session } from "./session";

type KnowledgeBasePaths = {
  [
    P in keyof paths as P extends `/api/me/knowledge-base${infer Suffix}` ? Suffix : never
  ]: paths[P];
};

/** A personal collection's id is its user's id. */
export const getPersonalCollectionId = () => session.value?.user.id ?? "";

export function getKnowledgeBaseUrl(collectionId: string): string {
  const isPersonal = collectionId === getPersonalCollectionId();
  const prefix = isPersonal ? "me" : `collections/${encodeURIComponent(collectionId)}`;
  return new URL(`api/${prefix}/knowledge-base`, baseUrl).href;
}

/** Returns an API client whose paths, such as "/files/{file_id}", refer to `collectionId`. */
export const getKnowledgeBaseApi = (collectionId: string) =>
  createClient<KnowledgeBasePaths>({
    baseUrl: getKnowledgeBaseUrl(collectionId),
    fetch: sendRequest,
  });
