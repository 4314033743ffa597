<script setup lang="ts">
import { Copy, RotateCw } from "@lucide/vue";
import { computed, useTemplateRef } from "vue";
import { AnswerCards } from "@/features/cards";
import { useSearchRoute } from "@/features/search/route";
import AppButton from "@/ui/AppButton.vue";
import { copyToClipboard } from "@/ui/clipboard";
import AnswerSentence from "./AnswerSentence.vue";
import {
  formatWithCitations,
  listCitedSentences,
  listSourceLinks,
  type CitationLink,
} from "./citations";
import { t } from "./messages";
import { isActive, type Turn } from "./turn";

const { turn, index, openCitationId, searchDegraded } = defineProps<{
  turn: Turn;
  index: number;
  isLast: boolean;
  openCitationId?: string;
  /** The `degraded` values that the page already explains beside the passages. */
  searchDegraded: string[];
}>();
const emit = defineEmits<{ repeat: [] }>();
const searchRoute = useSearchRoute();
const body = useTemplateRef("body");

const sentences = computed(() => listCitedSentences(turn));
const sourceLinks = computed(() => listSourceLinks(sentences.value));
const openId = computed(() =>
  openCitationId?.startsWith(`${index}.`) ? openCitationId.slice(`${index}.`.length) : undefined,
);
const buildRoute = ({ id, chunkId }: CitationLink) =>
  searchRoute.build({ open: chunkId, cite: `${index}.${id}` });

const warnings = computed(() => {
  const names = turn.answer?.degraded.filter((name) => !searchDegraded.includes(name)) ?? [];
  return new Set(names.map((name) => t.degraded[name] ?? t.incompleteSearch));
});
const notFoundText = computed(() => {
  if (turn.answer?.status !== "not_found") return undefined;
  return turn.file ? t.notFoundInFile : turn.folder ? t.notFoundInFolder : t.notFound;
});
</script>

<template>
  <article class="stack">
    <header class="row">
      <div class="grow">
        <h2>{{ index ? turn.question : t.answer }}</h2>
        <p v-if="sentences.length || turn.draft" class="muted small">
          {{ turn.isGenerated ? t.generated : t.quoted }}
        </p>
      </div>
      <AppButton
        v-if="isLast && !isActive(turn)"
        variant="quiet"
        :icon="RotateCw"
        :label="t.askAgain"
        @click="emit('repeat')"
      />
      <AppButton
        v-if="sentences.length && !isActive(turn)"
        variant="quiet"
        :icon="Copy"
        :label="t.copy"
        @click="copyToClipboard(formatWithCitations(turn))"
      />
      <AnswerCards v-if="body && !isActive(turn)" :turn :body />
    </header>
    <div class="stack" aria-live="polite">
      <div
        v-if="sentences.length || turn.draft"
        ref="body"
        class="body"
        :class="{ stack: !turn.isGenerated }"
      >
        <template v-for="(sentence, sentenceIndex) in sentences" :key="sentenceIndex">
          <AnswerSentence :sentence :open-id :build-route />
          {{ " " }}
        </template>
        <!-- A screen reader announces each sentence once it is checked, and not each token. -->
        <span v-if="turn.draft" class="draft muted" aria-hidden="true">{{ turn.draft }}</span>
      </div>
      <p v-else-if="isActive(turn)" class="placeholder muted">{{ t.answering }}</p>
      <p v-if="notFoundText">
        <strong>{{ notFoundText }}</strong>
        {{ isLast && turn.results.length ? t.nearestPassages : "" }}
      </p>
      <p v-if="turn.status === 'stopped'" class="muted small">{{ t.stopped }}</p>
      <p v-if="turn.error" class="notice warning small">{{ turn.error.message }}</p>
      <p v-for="warning in warnings" :key="warning" class="notice warning small">{{ warning }}</p>
    </div>
    <ol v-if="sourceLinks.length" class="small" :aria-label="t.sources">
      <li v-for="link in sourceLinks" :key="link.source.number">
        <RouterLink class="row muted" :to="buildRoute(link)" :aria-current="undefined">
          <span class="citation-number">{{ link.source.number }}</span>
          <span class="grow">
            {{ [link.source.path, link.source.location].filter(Boolean).join(" · ") }}
          </span>
        </RouterLink>
      </li>
    </ol>
  </article>
</template>

<style scoped>
article {
  --gap: 8px;
  padding: 14px 18px;
}

header {
  align-items: start;
  gap: 0;
  margin-right: -8px;
}

header > div {
  display: flex;
  flex-wrap: wrap;
  align-items: baseline;
  column-gap: 10px;
}

h2 {
  min-width: 0;
  font-size: inherit;
}

header .button {
  margin-block: -8px -12px;
}

.body {
  font: 1.0625rem / 1.6 var(--font-serif);
}

/* Reserves the height of a short answer, so that the passages move less when it arrives. */
.placeholder {
  min-height: 5.5rem;
}

strong {
  font-weight: 550;
}

li a {
  align-items: baseline;
  padding-block: 3px;
  text-decoration: none;
}

li a:hover {
  color: var(--text);
}

article :deep(.citation-number) {
  padding: 2px 6px;
  border-radius: 9px;
  background: var(--accent-soft);
  color: var(--accent);
  font: 600 0.6875rem / 14px var(--font-sans);
  font-variant-numeric: tabular-nums;
}
</style>
