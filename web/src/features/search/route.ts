import { computed } from "vue";
import { useRoute, useRouter, type LocationQueryRaw } from "vue-router";

/** Changes the search page's URL parameters. A change closes the source, unless it sets `open`. */
export function useSearchRoute() {
  const [route, router] = [useRoute(), useRouter()];
  const build = (changes: LocationQueryRaw) => ({
    query: { ...route.query, open: undefined, cite: undefined, ...changes },
  });
  return {
    /** The follow-up questions, oldest first. */
    followUps: computed(() => [route.query.then ?? []].flat().flatMap((text) => text || [])),
    /** Identifies the citation whose quote the open source highlights. */
    citationId: computed(() => route.query.cite?.toString()),
    build,
    push: (changes: LocationQueryRaw) => router.push(build(changes)),
    replace: (changes: LocationQueryRaw) => router.replace(build(changes)),
  };
}
