<script setup lang="ts">
import { BookOpen, Plus } from "@lucide/vue";
import { computed, ref } from "vue";
import { useRouter } from "vue-router";
import { api, unwrapData } from "@/api/client";
import { useResource } from "@/api/requests";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import ProgressBar from "@/ui/ProgressBar.vue";
import { titles } from "../titles";
import { buildChapterRoute, getPollInterval } from "./books";
import ChapterRow from "./ChapterRow.vue";
import { useBookMenus } from "./menus";
import JobState from "./JobState.vue";
import { t } from "./messages";
import PasteDialog from "./PasteDialog.vue";
import RenameDialog from "./RenameDialog.vue";

const { bookId } = defineProps<{ bookId: string }>();
const router = useRouter();
const book = useResource(
  (signal) =>
    unwrapData(
      api.GET("/api/v1/books/{book_id}", { params: { path: { book_id: bookId } }, signal }),
    ),
  { watch: () => bookId, poll: (data) => getPollInterval([data]) },
);
const { renameTarget, buildBookMenu, buildChapterMenu } = useBookMenus(book.reload, () =>
  router.replace("/books"),
);
const isPasting = ref(false);

/** The first unfinished chapter from the current one onward, or else the current one. */
const nextChapter = computed(() => {
  const readyChapters = book.data?.chapters.filter(({ status }) => status === "ready") ?? [];
  const currentIndex = readyChapters.findIndex(({ id }) => id === book.data?.currentChapterId);
  const startIndex = Math.max(0, currentIndex);
  return (
    readyChapters.slice(startIndex).find(({ finishedAt }) => !finishedAt) ??
    readyChapters[startIndex]
  );
});
</script>

<template>
  <PageLayout
    :title="book.data?.title ?? titles.books"
    :text="book.data && t.bookSize(book.data.chapterCount, book.data.wordCount)"
  >
    <template v-if="book.data" #actions>
      <ActionMenu :label="t.actions(book.data.title)" :items="buildBookMenu(book.data)" />
    </template>
    <LoadState v-slot="{ data }" :resource="book">
      <div v-if="nextChapter || !data.fileId" class="row wrap">
        <AppButton
          v-if="nextChapter"
          variant="primary"
          :icon="BookOpen"
          :to="buildChapterRoute(nextChapter.id)"
        >
          {{ data.readAt ? t.resumeReading : t.startReading }}
        </AppButton>
        <AppButton v-if="!data.fileId" :icon="Plus" @click="isPasting = true">
          {{ t.addChapter }}
        </AppButton>
      </div>
      <div v-if="data.job && data.job.status !== 'ready'" class="card padded stack">
        <JobState :job="data.job" @retried="book.reload()" />
        <ProgressBar
          v-if="data.job.status !== 'failed'"
          :label="data.title"
          :value="data.job.progress"
        />
      </div>
      <ol v-if="data.chapters.length" class="card list">
        <ChapterRow
          v-for="(chapter, index) in data.chapters"
          :key="chapter.id"
          :chapter
          :number="index + 1"
          :items="buildChapterMenu(chapter)"
          @retried="book.reload()"
        />
      </ol>
      <EmptyState
        v-else-if="!data.job || data.job.status === 'ready'"
        :icon="BookOpen"
        :title="t.noChapters"
      />
      <p v-if="data.fileId" class="muted small">{{ t.fromFile }}</p>
    </LoadState>
    <PasteDialog v-if="isPasting" :book-id @added="book.reload()" @close="isPasting = false" />
    <RenameDialog
      v-if="renameTarget"
      :target="renameTarget"
      @saved="book.reload()"
      @close="renameTarget = undefined"
    />
  </PageLayout>
</template>
