<!-- Displays a PDF page, a slide or an image, with a bounding box for each of `locators`. -->
<script setup lang="ts">
import { ChevronLeft, ChevronRight, LocateFixed, ZoomIn, ZoomOut } from "@lucide/vue";
import { computed, nextTick, ref, shallowRef, useTemplateRef, watch } from "vue";
import { useResource } from "@/api/requests";
import { PageTextLayer } from "@/features/cards";
import type { LibraryFile } from "@/features/library/state";
import AppButton from "@/ui/AppButton.vue";
import LoadState from "@/ui/LoadState.vue";
import { uiMessages } from "@/ui/messages";
import { fetchImage } from "./requests";
import { t } from "./messages";
import { useObjectUrl } from "./objectUrl";
import type { Locator } from "./passages";

const { file, locators } = defineProps<{
  file: LibraryFile;
  locators: Locator[];
  isSlides: boolean;
}>();
const emit = defineEmits<{ error: [] }>();
/** The page or slide number. Undefined for an image file. */
const page = defineModel<number>("page");
const isZoomed = ref(false);
const pane = useTemplateRef("pane");

const image = useResource((signal) => fetchImage(file, page.value, signal), { watch: page });
const pageCount = computed(() => image.data?.pageCount ?? 1);
const url = useObjectUrl(() => image.data?.blob);
watch(
  () => image.error,
  (error) => error && emit("error"),
);
const getPage = (locator: Locator) => locator.slide ?? locator.page ?? undefined;

// Set once the image has loaded, so that boxes are never drawn over another page's image.
const renderedImage = shallowRef<typeof image.data>();
const boxes = computed(() =>
  locators
    .filter((locator) => locator.bbox && renderedImage.value)
    .filter((locator) => (locator.page ?? undefined) === renderedImage.value?.page)
    .map(({ bbox }) => {
      const [left = 0, top = 0, right = 1, bottom = 1] = bbox ?? [];
      return {
        inset: [top, 1 - right, 1 - bottom, left].map((edge) => `${100 * edge}%`).join(" "),
      };
    }),
);
const otherPassagePage = computed(() =>
  locators.map(getPage).find((number) => number && number !== page.value),
);

watch([renderedImage, isZoomed], async () => {
  await nextTick();
  const box = pane.value?.querySelector(".box");
  if (!box) return pane.value?.scrollTo({ top: 0 });
  box.scrollIntoView({ block: "nearest", inline: "start" });
});

function goToPage(pageNumber: number) {
  page.value = Math.min(Math.max(Math.trunc(pageNumber) || 1, 1), pageCount.value);
}
</script>

<template>
  <div
    ref="pane"
    class="pane"
    tabindex="0"
    role="group"
    :aria-label="file.filename"
    @keydown.left="page && !isZoomed && goToPage(page - 1)"
    @keydown.right="page && !isZoomed && goToPage(page + 1)"
  >
    <LoadState :resource="image">
      <figure :class="{ zoomed: isZoomed, stale: image.loading }">
        <img
          :src="url"
          :alt="
            renderedImage?.page
              ? (isSlides ? t.slideAlt : t.imageAlt)(file.filename, renderedImage.page)
              : file.filename
          "
          draggable="false"
          @load="renderedImage = image.data"
        />
        <div class="boxes">
          <span v-for="(box, index) in boxes" :key="index" class="box" :style="box" />
        </div>
        <PageTextLayer
          v-if="renderedImage?.page && !isSlides"
          :key="renderedImage.page"
          :file
          :page="renderedImage.page"
        />
      </figure>
    </LoadState>
  </div>
  <footer class="row">
    <template v-if="page">
      <AppButton
        variant="quiet"
        :icon="ChevronLeft"
        :label="uiMessages.previousPage"
        :disabled="page <= 1"
        @click="goToPage(page - 1)"
      />
      <input
        class="input"
        inputmode="numeric"
        :aria-label="t.page"
        :value="page"
        @change="goToPage(Number(($event.target as HTMLInputElement).value))"
      />
      <span class="muted small">{{ t.pageCount(pageCount) }}</span>
      <AppButton
        variant="quiet"
        :icon="ChevronRight"
        :label="uiMessages.nextPage"
        :disabled="page >= pageCount"
        @click="goToPage(page + 1)"
      />
    </template>
    <span class="grow" />
    <AppButton
      v-if="otherPassagePage"
      variant="quiet"
      :icon="LocateFixed"
      :aria-label="t.passageOnPage(otherPassagePage)"
      @click="goToPage(otherPassagePage)"
    >
      {{ isSlides ? t.slide(otherPassagePage) : t.pages(otherPassagePage, otherPassagePage) }}
    </AppButton>
    <AppButton
      variant="quiet"
      :icon="isZoomed ? ZoomOut : ZoomIn"
      :label="isZoomed ? t.zoomOut : t.zoomIn"
      @click="isZoomed = !isZoomed"
    />
  </footer>
</template>

<style scoped>
figure {
  position: relative;
  width: min(100%, 900px);
  margin: 0 auto;
  box-shadow: 0 1px 6px #00000026;
}

.zoomed {
  width: min(210%, 1600px);
}

.stale {
  opacity: 0.5;
  transition: opacity 0.2s 0.2s;
}

img {
  display: block;
  width: 100%;
  background: white;
}

/* Blended as one layer with one outline, so that overlapping boxes do not obscure the text. */
.boxes {
  --edge: #e0a517;
  position: absolute;
  inset: 0;
  filter: drop-shadow(1px 0 var(--edge)) drop-shadow(-1px 0 var(--edge))
    drop-shadow(0 1px var(--edge)) drop-shadow(0 -1px var(--edge));
  mix-blend-mode: multiply;
  pointer-events: none;
}

/* The page is white in both themes. */
.box {
  position: absolute;
  border-radius: 1px;
  background: #fff0bd;
  box-shadow: 0 0 0 3px #fff0bd;
  scroll-margin: 20vh 16px 45vh;
}

footer {
  gap: 4px;
  padding: 6px 10px;
  border-top: 1px solid var(--border);
  background: var(--surface);
  white-space: nowrap;
}

footer input {
  width: 52px;
  min-height: 30px;
  margin-right: 4px;
  padding: 0;
  text-align: center;
}
</style>
