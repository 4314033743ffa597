<script setup lang="ts">
import { BookOpen, FileText, LibraryBig, Plus } from "@lucide/vue";
import { ref } from "vue";
import { api, unwrapData } from "@/api/client";
import { useResource } from "@/api/requests";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import ProgressBar from "@/ui/ProgressBar.vue";
import { titles } from "../titles";
import {
  buildChapterRoute,
  computePercent,
  getPollInterval,
  getBookStatus,
  type BookSummary,
} from "./books";
import { useBookMenus } from "./menus";
import { t } from "./messages";
import PasteDialog from "./PasteDialog.vue";
import RenameDialog from "./RenameDialog.vue";

const books = useResource((signal) => unwrapData(api.GET("/api/v1/books", { signal })), {
  poll: ({ items }) => getPollInterval(items),
});
const { renameTarget, buildBookMenu } = useBookMenus(books.reload);
const isPasting = ref(false);

const isFinished = (book: BookSummary) =>
  book.chapterCount > 0 && book.finishedCount === book.chapterCount;

function getStatusLabel(book: BookSummary) {
  const status = getBookStatus(book);
  if (status !== "ready") {
    return {
      text: t.statuses[status],
      classes: ["badge", status === "failed" ? "danger" : "info"],
    };
  }
  if (isFinished(book)) return { text: t.finished, classes: "badge success" };
  return { text: t.percentRead(computePercent(book.wordsRead, book.wordCount)), classes: "muted" };
}
</script>

<template>
  <PageLayout :title="titles.books">
    <template v-if="books.data?.total" #actions>
      <AppButton variant="primary" :icon="Plus" @click="isPasting = true">{{
        t.newBook
      }}</AppButton>
    </template>
    <LoadState v-slot="{ data }" :resource="books">
      <ul v-if="data.total">
        <li v-for="book in data.items" :key="book.id" class="card">
          <div class="card-header row">
            <span class="icon-tile"><component :is="book.fileId ? FileText : BookOpen" /></span>
            <div class="grow">
              <h2>
                <RouterLink :to="`/books/${book.id}`">{{ book.title }}</RouterLink>
              </h2>
              <p class="muted small">{{ t.bookSize(book.chapterCount, book.wordCount) }}</p>
            </div>
            <ActionMenu :label="t.actions(book.title)" :items="buildBookMenu(book)" />
          </div>
          <div class="card-footer row small">
            <span :class="getStatusLabel(book).classes">{{ getStatusLabel(book).text }}</span>
            <RouterLink
              v-if="book.currentChapterId && !isFinished(book)"
              :to="buildChapterRoute(book.currentChapterId)"
            >
              {{ t.resumeReading }}
            </RouterLink>
          </div>
          <ProgressBar :label="book.title" :value="book.wordsRead / (book.wordCount || 1)" />
        </li>
      </ul>
      <EmptyState v-else :icon="BookOpen" :title="t.emptyTitle" :text="t.emptyText">
        <AppButton variant="primary" :icon="Plus" @click="isPasting = true">{{
          t.newBook
        }}</AppButton>
        <AppButton :icon="LibraryBig" to="/library">{{ t.openLibrary }}</AppButton>
      </EmptyState>
    </LoadState>
    <PasteDialog
      v-if="isPasting"
      @added="$router.push(`/books/${$event}`)"
      @close="isPasting = false"
    />
    <RenameDialog
      v-if="renameTarget"
      :target="renameTarget"
      @saved="books.reload()"
      @close="renameTarget = undefined"
    />
  </PageLayout>
</template>

<style scoped>
ul {
  display: grid;
  grid-template-columns: repeat(auto-fill, minmax(min(290px, 100%), 1fr));
  gap: 14px;
}

li {
  position: relative;
  display: flex;
  flex-direction: column;
  gap: 6px;
  padding: 16px;
}

li:hover {
  border-color: var(--border-strong);
}

.card-header {
  align-items: start;
  gap: 12px;
  margin: 0 -6px 10px 0;
}

.icon-tile {
  display: grid;
  place-items: center;
  width: 40px;
  height: 52px;
  border-left: 4px solid var(--accent);
  border-radius: 3px 7px 7px 3px;
  background: var(--accent-soft);
  color: var(--accent);
}

h2 {
  margin-bottom: 2px;
  font: 560 1.125rem / 1.3 var(--font-serif);
}

a {
  font-weight: inherit;
  text-decoration: none;
}

h2 a {
  color: inherit;
}

/* Stretches the link over the whole card, except the controls that are stacked above it. */
h2 a::after {
  position: absolute;
  inset: 0;
  content: "";
}

.card-header :deep(button),
.card-footer a {
  position: relative;
}

.card-footer {
  justify-content: space-between;
  min-height: 28px;
  margin-top: auto;
}

.card-footer a {
  padding: 4px 0;
  font-weight: 500;
}
</style>
