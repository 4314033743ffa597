export { default as CollectionListPage } from "./CollectionListPage.vue";
export { default as CollectionPage } from "./CollectionPage.vue";
export { default as JoinPage } from "./JoinPage.vue";
