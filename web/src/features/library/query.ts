import { computed } from "vue";
import { useRoute, useRouter } from "vue-router";

/** Returns a ref bound to the URL query parameter `name`, so that it survives Back and reload. */
export function useQueryParameter<T extends string>(
  name: string,
  defaultValue: NoInfer<T>,
  options?: Record<T, unknown>,
) {
  const route = useRoute();
  const router = useRouter();
  return computed({
    get() {
      const value = route.query[name];
      const isValid = typeof value === "string" && (!options || Object.hasOwn(options, value));
      return isValid ? (value as T) : defaultValue;
    },
    set(value: T) {
      router.replace({
        query: { ...route.query, [name]: value === defaultValue ? undefined : value },
      });
    },
  });
}

/** Returns a function that builds the current page's route for a directory. It keeps the order. */
export function useDirectoryRoute() {
  const route = useRoute();
  return (directory: string) => ({
    query: { folder: directory || undefined, sort: route.query.sort },
  });
}
