<!-- A link in a document. One that leads neither to the web nor to a library file is plain text. -->
<script setup lang="ts">
import { computed } from "vue";
import { useLibrary } from "@/features/library/state";
import { buildSourceRoute } from "../route";
import { findLinkedFile, isExternalAddress } from "./links";

const { address, documentPath } = defineProps<{ address: string; documentPath: string }>();
const library = useLibrary();
const file = computed(() => findLinkedFile(library.data?.files ?? [], documentPath, address));
</script>

<template>
  <RouterLink v-if="file" :to="buildSourceRoute(file.id)"><slot /></RouterLink>
  <a v-else-if="isExternalAddress(address)" :href="address" target="_blank" rel="noreferrer"
    ><slot
  /></a>
  <slot v-else />
</template>
