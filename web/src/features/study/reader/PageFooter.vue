<script setup lang="ts">
import { Check } from "@lucide/vue";
import { computed, ref } from "vue";
import { useRouter } from "vue-router";
import { api } from "@/api/client";
import { useAction } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import { showToast } from "@/ui/toasts";
import { buildChapterRoute } from "../books/books";
import { t } from "./messages";
import type { PageWords } from "./pageWords";

const { words, beforeFinish } = defineProps<{
  words: PageWords;
  beforeFinish: () => Promise<void>;
}>();
const router = useRouter();
const markRemainingKnown = ref(false);
const isLastPage = computed(() => words.page.number === words.page.pageCount);
const newWordCount = computed(() => {
  const isNew = (wordIndex: number) =>
    !words.marks.has(words.getFamily({ first: wordIndex, last: wordIndex }));
  return new Set(words.lemmas.filter((_, wordIndex) => isNew(wordIndex))).size;
});

const finishPage = useAction(
  async () => {
    await beforeFinish();
    await api.POST("/api/v1/chapters/{chapter_id}/pages/{number}/finish", {
      params: { path: { chapter_id: words.page.chapter.id, number: words.page.number } },
      body: { knowTheRest: markRemainingKnown.value },
    });
  },
  {
    onSuccess() {
      const { id, bookId, nextChapterId } = words.page.chapter;
      if (!isLastPage.value)
        return router.push(buildChapterRoute(id, { page: words.page.number + 1 }));
      showToast(t.finished);
      return router.push(nextChapterId ? buildChapterRoute(nextChapterId) : `/books/${bookId}`);
    },
  },
);
</script>

<template>
  <footer class="row wrap">
    <label v-if="newWordCount" class="row muted">
      <input v-model="markRemainingKnown" type="checkbox" />{{ t.markRemainingKnown(newWordCount) }}
    </label>
    <AppButton variant="primary" :icon="Check" :busy="finishPage.busy" @click="finishPage.run()">
      {{ isLastPage ? t.finishChapter : t.finishPage }}
    </AppButton>
  </footer>
</template>

<style scoped>
footer {
  justify-content: end;
  gap: 12px 16px;
  padding-top: 20px;
  border-top: 1px solid var(--border);
}

label {
  margin-right: auto;
  cursor: pointer;
}
</style>
