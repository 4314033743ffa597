import { onWatcherCleanup, ref, watch, type Ref } from "vue";

/** Returns the object URL of the blob from `getBlob`. It is revoked when the blob changes. */
export function useObjectUrl(getBlob: () => Blob | undefined): Ref<string | undefined> {
  const url = ref<string>();
  watch(getBlob, (blob) => {
    const objectUrl = (url.value = blob && URL.createObjectURL(blob));
    onWatcherCleanup(() => objectUrl && URL.revokeObjectURL(objectUrl));
  });
  return url;
}
