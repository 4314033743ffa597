<script setup lang="ts">
import {
  AArrowDown,
  AArrowUp,
  ArrowLeft,
  ChevronLeft,
  ChevronRight,
  FileText,
  ListChecks,
  SkipBack,
  SkipForward,
} from "@lucide/vue";
import { computed } from "vue";
import { useRouter } from "vue-router";
import type { Schemas } from "@/api/client";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import { uiMessages } from "@/ui/messages";
import { buildChapterRoute } from "../books/books";
import { wordMessages } from "../words/messages";
import { t } from "./messages";
import { textSize } from "./textSize";

const { page } = defineProps<{ page: Schemas["ChapterPage"]; sourcePage?: number }>();
const emit = defineEmits<{ openFrequencyDialog: [] }>();
const router = useRouter();

const goToPage = (pageNumber: number) =>
  router.push(buildChapterRoute(page.chapter.id, { page: pageNumber }));

const menuItems = computed(() => {
  const { previousChapterId, nextChapterId } = page.chapter;
  const createOpenHandler = (chapterId: string) => () => router.push(buildChapterRoute(chapterId));
  return [
    textSize.value < 29 && {
      label: t.largerText,
      icon: AArrowUp,
      run: () => (textSize.value += 2),
    },
    textSize.value > 15 && {
      label: t.smallerText,
      icon: AArrowDown,
      run: () => (textSize.value -= 2),
    },
    !!previousChapterId && {
      label: t.previousChapter,
      icon: SkipBack,
      run: createOpenHandler(previousChapterId),
    },
    !!nextChapterId && {
      label: t.nextChapter,
      icon: SkipForward,
      run: createOpenHandler(nextChapterId),
    },
    {
      label: wordMessages.frequencyListTitle,
      icon: ListChecks,
      run: () => emit("openFrequencyDialog"),
      hasSeparator: true,
    },
  ];
});
</script>

<template>
  <header class="row">
    <AppButton
      variant="quiet"
      :icon="ArrowLeft"
      :label="t.back"
      :to="`/books/${page.chapter.bookId}`"
    />
    <div class="grow">
      <h1 class="truncate">{{ page.chapter.title }}</h1>
      <p v-if="page.bookTitle !== page.chapter.title" class="muted truncate">
        {{ page.bookTitle }}
      </p>
    </div>
    <AppButton
      v-if="page.fileId && sourcePage"
      variant="quiet"
      :icon="FileText"
      :to="{ path: `/library/${page.fileId}`, query: { page: sourcePage } }"
      :title="t.openSourcePage(sourcePage)"
      :aria-label="t.openSourcePage(sourcePage)"
    >
      {{ t.sourcePage(sourcePage) }}
    </AppButton>
    <template v-if="page.pageCount > 1">
      <AppButton
        class="desktop-only"
        variant="quiet"
        :icon="ChevronLeft"
        :label="uiMessages.previousPage"
        :disabled="page.number === 1"
        @click="goToPage(page.number - 1)"
      />
      <select
        class="input"
        :aria-label="t.pageNumber"
        :value="page.number"
        @change="goToPage(($event.target as HTMLSelectElement).selectedIndex + 1)"
      >
        <option v-for="pageNumber in page.pageCount" :key="pageNumber" :value="pageNumber">
          {{ pageNumber }} / {{ page.pageCount }}
        </option>
      </select>
      <AppButton
        class="desktop-only"
        variant="quiet"
        :icon="ChevronRight"
        :label="uiMessages.nextPage"
        :disabled="page.number === page.pageCount"
        @click="goToPage(page.number + 1)"
      />
    </template>
    <ActionMenu :label="t.options" :items="menuItems" />
  </header>
</template>

<style scoped>
header {
  position: sticky;
  z-index: 5;
  top: 0;
  gap: 4px;
  height: var(--bar);
  padding: 0 8px;
  border-bottom: 1px solid var(--border);
  background: var(--background);
}

h1 {
  font-size: 1.0625rem;
  letter-spacing: 0;
}

p {
  font-size: 0.75rem;
}
</style>
