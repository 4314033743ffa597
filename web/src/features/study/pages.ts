export { default as BookPage } from "./books/BookPage.vue";
export { default as BookListPage } from "./books/BookListPage.vue";
export { default as ProgressPage } from "./progress/ProgressPage.vue";
export { default as ReaderPage } from "./reader/ReaderPage.vue";
export { default as ReviewPage } from "./review/ReviewPage.vue";
export { default as VocabularyPage } from "./vocabulary/VocabularyPage.vue";
