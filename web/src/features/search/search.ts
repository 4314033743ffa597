import { computed, ref } from "vue";
import { api, unwrapBody, type Schemas } from "@/api/client";
import { useResource, type Resource } from "@/api/requests";
import type { Turn } from "@/features/answer/turn";
import { buildScopeFields, type SearchScope } from "./scope";

export type SearchResponse = Schemas["SearchResult"];

interface SearchParameters {
  query: string;
  scope: SearchScope;
  isExpanded: boolean;
  isFollowUp: boolean;
}

export const DEFAULT_TOP_K = 8;
const EXPANDED_TOP_K = 20;
// The delay until a search is repeated, for each `degraded` value that background work ends.
const RETRY_DELAYS_MS: Record<string, number> = {
  personal_collection_not_ready: 1500,
  files_still_building: 3000,
  vectors_pending: 10_000,
  images_pending: 10_000,
};

export function getRetryDelay(response?: Pick<SearchResponse, "degraded">): number | false {
  const delays = response?.degraded.flatMap((name) => RETRY_DELAYS_MS[name] ?? []) ?? [];
  return delays.length > 0 && Math.min(...delays);
}

/**
 * Runs the search that `getParameters` describes, and repeats it until every file is searchable.
 * The previous search's response stays while the next one loads, but not once that has failed.
 * `loading` is false during an automatic repetition.
 *
 * `getTurn` returns the turn that answers the query, if any. Its sources are the first response,
 * which saves a search. For a follow-up they are the only one, because they depend on the history.
 */
export function useSearch(
  getParameters: () => SearchParameters,
  getTurn: () => Turn | undefined,
): Resource<SearchResponse> {
  let previousTurn: Turn | undefined;
  const searchKey = computed(() => JSON.stringify({ ...getParameters(), isExpanded: undefined }));
  const requestKey = computed(() => JSON.stringify(getParameters()));
  const isReloading = ref(false);
  const resource = useResource(
    async (signal) => {
      const { query, scope, isExpanded, isFollowUp } = getParameters();
      const keys = { searchKey: searchKey.value, requestKey: requestKey.value };
      if (!query) return { ...keys, response: undefined };
      const turn = getTurn();
      const canUseSources = isFollowUp || (turn !== previousTurn && !isExpanded);
      previousTurn = turn;
      const sources = canUseSources && (await turn?.sources);
      if (sources) return { ...keys, response: sources };
      const topK = isExpanded ? EXPANDED_TOP_K : DEFAULT_TOP_K;
      const body = { query, top_k: topK, ...buildScopeFields(scope) };
      const request = api.POST("/api/me/knowledge-base/search", { body, signal });
      return { ...keys, response: await unwrapBody(request) };
    },
    {
      watch: [requestKey, getTurn],
      poll: ({ response }) => !getParameters().isFollowUp && getRetryDelay(response),
    },
  );
  return {
    get data() {
      const isObsolete = resource.error && resource.data?.searchKey !== searchKey.value;
      return isObsolete ? undefined : resource.data?.response;
    },
    get error() {
      return resource.error;
    },
    get loading() {
      const isRepetition = !isReloading.value && resource.data?.requestKey === requestKey.value;
      return resource.loading && !isRepetition;
    },
    async reload() {
      isReloading.value = true;
      await resource.reload();
      isReloading.value = false;
    },
  };
}
