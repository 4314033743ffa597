import { defineMessages } from "@/ui/i18n";

export const titles = defineMessages({
  en: {
    books: "Books",
    review: "Review",
    vocabulary: "Vocabulary",
    progress: "Progress",
    dictionaries: "Dictionaries",
  },
  zh: { books: "书架", review: "复习", vocabulary: "词汇", progress: "进度", dictionaries: "词典" },
});
