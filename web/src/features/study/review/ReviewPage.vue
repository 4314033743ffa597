<script setup lang="ts">
import { BookOpen, ChartColumn, CircleCheck } from "@lucide/vue";
import { computed, ref } from "vue";
import { useRouter } from "vue-router";
import { api, unwrapData, type Schemas } from "@/api/client";
import { hasStatus } from "@/api/errors";
import { useAction, useResource } from "@/api/requests";
import { parseScopeKey, useScopes } from "@/features/cards/scopes";
import AppButton from "@/ui/AppButton.vue";
import EmptyState from "@/ui/EmptyState.vue";
import LoadState from "@/ui/LoadState.vue";
import PageLayout from "@/ui/PageLayout.vue";
import ProgressBar from "@/ui/ProgressBar.vue";
import SelectBox from "@/ui/SelectBox.vue";
import { formatInterval, getSecondsUntil, getTimeZone } from "../time";
import { titles } from "../titles";
import { t } from "./messages";
import ReviewCard from "./ReviewCard.vue";

const IDLE_POLL_MS = 15_000;

const { scope = "" } = defineProps<{
  /** "words", "cards", or a key of `useScopes`. By default, words and cards are reviewed. */
  scope?: string;
}>();
const router = useRouter();

const dueCards = useResource(
  (signal) => {
    const include = scope === "words" ? "words" : scope ? "cards" : "all";
    const query = { timeZone: getTimeZone(), include, ...parseScopeKey(scope) } as const;
    return unwrapData(api.GET("/api/v1/reviews/due", { params: { query }, signal }));
  },
  { watch: () => scope, poll: ({ total }) => !total && IDLE_POLL_MS },
);
const answeredCount = ref(0);

const scopes = useScopes("dueCount", answeredCount);
const scopeOptions = computed<Record<string, string>>(() => ({ ...t.scopes, ...scopes.options }));
const selectScope = (key: string) => router.replace({ query: { scope: key || undefined } });
const hasPassageCards = computed(
  () => scopes.hasCards || !!dueCards.data?.cards.some(({ passageCard }) => passageCard),
);
const itemType = computed(() => (hasPassageCards.value && scope !== "words" ? "card" : "word"));

/**
 * Returns an idempotency key per item and due time, so that a retry or a second tab cannot record a
 * review twice.
 */
function getRequestId({ term, passageCard }: Schemas["Card"]): string {
  const item = term ?? passageCard;
  return `${item?.id}@${item?.dueAt}`;
}

const submitReview = useAction(async (card: Schemas["Card"], grade: number) => {
  const body = {
    requestId: getRequestId(card),
    termId: card.term?.id,
    cardId: card.passageCard?.id,
    grade,
  };
  try {
    await api.POST("/api/v1/reviews", { params: { query: { timeZone: getTimeZone() } }, body });
    answeredCount.value++;
  } catch (error) {
    // The item was reviewed, changed or deleted by another client.
    if (!hasStatus(error, 404, 409)) throw error;
  }
  await dueCards.reload();
});

const emptyStateText = computed(() => {
  const nextDueAt = dueCards.data?.nextDueAt;
  const nextDueText = nextDueAt
    ? t.nextDue(formatInterval(getSecondsUntil(nextDueAt)), itemType.value)
    : t.noScheduledWords;
  return answeredCount.value
    ? `${t.answeredCount(answeredCount.value)} ${nextDueText}`
    : nextDueText;
});
</script>

<template>
  <PageLayout
    :title="titles.review"
    :text="dueCards.data?.total ? t.dueCount(dueCards.data.total, itemType) : undefined"
  >
    <template v-if="hasPassageCards || scope" #actions>
      <SelectBox
        class="scope"
        :model-value="scope"
        :label="t.scope"
        :options="scopeOptions"
        @update:model-value="selectScope"
      />
    </template>
    <LoadState v-slot="{ data }" :resource="dueCards">
      <div
        v-for="card in data.cards.slice(0, 1)"
        :key="getRequestId(card)"
        class="current-card stack"
      >
        <ProgressBar :label="titles.review" :value="answeredCount / (answeredCount + data.total)" />
        <ReviewCard :card :busy="submitReview.busy" @grade="submitReview.run(card, $event)" />
      </div>
      <EmptyState
        v-if="!data.total"
        :icon="CircleCheck"
        :title="t.nothingDue"
        :text="emptyStateText"
      >
        <AppButton variant="primary" :icon="BookOpen" to="/books">{{
          t.continueReading
        }}</AppButton>
        <AppButton :icon="ChartColumn" to="/progress">{{ t.viewProgress }}</AppButton>
      </EmptyState>
    </LoadState>
  </PageLayout>
</template>

<style scoped>
.scope {
  max-width: min(46vw, 320px);
}

.current-card {
  width: min(680px, 100%);
  margin: 0 auto;
}
</style>
