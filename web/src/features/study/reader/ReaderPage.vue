<!-- Without `pageNumber` and `offset`, it opens at the saved reading position. -->
<script setup lang="ts">
import { api, unwrapData } from "@/api/client";
import { useResource } from "@/api/requests";
import LoadState from "@/ui/LoadState.vue";
import { useTitle } from "@/ui/title";
import { titles } from "../titles";
import ChapterPageView from "./ChapterPageView.vue";

const { chapterId, pageNumber, offset } = defineProps<{
  chapterId: string;
  pageNumber?: number;
  /** The chapter offset of a word to scroll to and select. */
  offset?: number;
}>();

const chapterPage = useResource(
  async (signal) => {
    const params = { path: { chapter_id: chapterId }, query: { number: pageNumber, at: offset } };
    const page = await unwrapData(
      api.GET("/api/v1/chapters/{chapter_id}/page", { params, signal }),
    );
    return { page, offset };
  },
  { watch: [() => chapterId, () => pageNumber, () => offset] },
);
useTitle(() => chapterPage.data?.page.chapter.title ?? titles.books);
</script>

<template>
  <div :class="{ padded: !chapterPage.data }">
    <LoadState v-slot="{ data }" :resource="chapterPage">
      <ChapterPageView
        :key="`${data.page.chapter.id}/${data.page.number}/${data.offset}`"
        :page="data.page"
        :offset="data.offset"
        @outdated="chapterPage.reload()"
      />
    </LoadState>
  </div>
</template>
