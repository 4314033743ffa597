<!-- An image that is embedded in a document or is in the library. No other image is loaded. -->
<script setup lang="ts">
import { ImageOff } from "@lucide/vue";
import { computed, useTemplateRef } from "vue";
import { useResource } from "@/api/requests";
import { useLibrary } from "@/features/library/state";
import { t } from "../messages";
import { useObjectUrl } from "../objectUrl";
import { fetchImage } from "../requests";
import { findLinkedFile, isExternalAddress } from "./links";
import { useVisibility } from "./visibility";

// SVG is absent because it can contain scripts.
const DATA_URL = /^data:(image\/(?:png|jpeg|gif|webp));base64,/;

const { address, description, documentPath } = defineProps<{
  address: string;
  description: string;
  documentPath: string;
}>();
const library = useLibrary();
const fileId = computed(() => {
  const file = findLinkedFile(library.data?.files ?? [], documentPath, address);
  return file?.media_type.startsWith("image/") ? file.id : undefined;
});
const dataPrefix = computed(() => DATA_URL.exec(address));

// The server renders each image on request, so only those in the viewport are fetched.
const isVisible = useVisibility(useTemplateRef<HTMLElement>("container"));

const image = useResource(
  async (signal) => {
    if (dataPrefix.value) {
      const [prefix, type] = dataPrefix.value;
      const bytes = atob(address.slice(prefix.length));
      return new Blob([Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))], { type });
    }
    if (!fileId.value || !isVisible.value) return undefined;
    const file = { id: fileId.value, collection_id: library.collectionId };
    return (await fetchImage(file, undefined, signal)).blob;
  },
  { watch: [() => isVisible.value && fileId.value] },
);
const url = useObjectUrl(() => image.data);
const name = computed(() => description || (address.startsWith("data:") ? "" : address));
</script>

<template>
  <span ref="container">
    <img v-if="url" :src="url" :alt="description" />
    <span v-else-if="(fileId || dataPrefix) && !image.error" class="placeholder" />
    <span v-else class="missing muted small">
      <ImageOff />
      {{ (isExternalAddress(address) ? t.remoteImage : t.missingImage)(name) }}
    </span>
  </span>
</template>

<style scoped>
img {
  max-width: 100%;
  background: white;
}

.placeholder {
  display: block;
  height: 240px;
  border-radius: var(--radius);
  background: var(--hover);
}

.missing {
  font-family: var(--font-sans);
}

.missing svg {
  vertical-align: middle;
}
</style>
