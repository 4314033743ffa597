<!-- The viewer's menu of cards, its selection toolbar, and the marks of `file`'s cards. -->
<script setup lang="ts">
import { Highlighter, List, Sparkles, TextSelect } from "@lucide/vue";
import { computed, ref, shallowRef } from "vue";
import { useRouter } from "vue-router";
import { api, unwrapData } from "@/api/client";
import { useResource } from "@/api/requests";
import { useChatServer } from "@/features/answer/chatServer";
import type { LibraryFile } from "@/features/library/state";
import ActionMenu from "@/ui/ActionMenu.vue";
import AppButton from "@/ui/AppButton.vue";
import { showToast } from "@/ui/toasts";
import type { Card, CardKind, NewCard } from "../cards";
import CardDialog from "../editing/CardDialog.vue";
import { t } from "../messages";
import { readExcerpt } from "../selection/excerpts";
import SelectionToolbar from "../selection/SelectionToolbar.vue";
import DraftDialog from "./DraftDialog.vue";
import { findTextRoot, useMarks } from "./marks";

const BATCH_SIZE = 200;
const PENDING_POLL_MS = 2000;

const { file, viewer } = defineProps<{ file: LibraryFile; viewer: HTMLElement }>();
const router = useRouter();
const chatServer = useChatServer();
const openCard = shallowRef<Card | NewCard>();
const isDrafting = ref(false);

const cards = useResource(
  async (signal) => {
    const items: Card[] = [];
    while (true) {
      const query = { documentId: file.document_id, offset: items.length, limit: BATCH_SIZE };
      const batch = await unwrapData(api.GET("/api/v1/cards", { params: { query }, signal }));
      items.push(...batch.items);
      if (batch.items.length < BATCH_SIZE) return items;
    }
  },
  {
    watch: () => file.id,
    poll: (items) => items.some(({ source }) => source?.status === "pending") && PENDING_POLL_MS,
  },
);
useMarks(
  () => viewer,
  () => cards.data ?? [],
  (card) => (openCard.value = card),
);

const getPage = () => Number(findTextRoot(viewer)?.dataset.page) || undefined;

function isInDocument(range: Range): boolean {
  const root = findTextRoot(viewer);
  return !!root && range.intersectsNode(root) && viewer.contains(range.startContainer);
}

function openSelection(kind: CardKind, range: Range) {
  const root = findTextRoot(viewer);
  const excerpt = root && readExcerpt(root, range, kind);
  if (!excerpt) return;
  const { anchor, gaps } = excerpt;
  const passages = [...root.querySelectorAll<HTMLElement>("[data-chunk-id]")];
  const chunkId = passages.find((passage) => range.intersectsNode(passage))?.dataset.chunkId;
  const source = { ...anchor, fileId: file.id, chunkId, page: getPage() };
  openCard.value = { kind, text: anchor.quote, gaps, source };
}

function showSelectionHint() {
  const root = findTextRoot(viewer);
  showToast(root && root.dataset.wordCount !== "0" ? t.selectionHint : t.scanHint);
}

const menuItems = computed(() => [
  { label: t.makeCard, icon: TextSelect, run: showSelectionHint },
  !!chatServer.value && {
    label: t.draftMenuItem,
    icon: Sparkles,
    run: () => (isDrafting.value = true),
  },
  {
    label: t.listCards(cards.data?.length ?? 0),
    icon: List,
    run: () => router.push({ path: "/cards", query: { document: file.document_id } }),
  },
]);
</script>

<template>
  <ActionMenu :items="menuItems">
    <AppButton variant="quiet" :icon="Highlighter" :label="t.menu" />
  </ActionMenu>
  <SelectionToolbar :accepts="isInDocument" @select="openSelection" />
  <CardDialog
    v-if="openCard"
    :card="openCard"
    @saved="cards.reload()"
    @close="openCard = undefined"
  />
  <DraftDialog
    v-if="isDrafting && chatServer"
    :file
    :page="getPage()"
    :chat-server
    @saved="cards.reload()"
    @close="isDrafting = false"
  />
</template>

<style>
/* Translucent, because a PDF page's image is below the marked text. */
::highlight(card) {
  background-color: #22c55e40;
}
</style>
