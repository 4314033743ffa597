<script setup lang="ts">
import { CircleCheck } from "@lucide/vue";
import { computed } from "vue";
import type { Schemas } from "@/api/client";
import ActionMenu from "@/ui/ActionMenu.vue";
import type { MenuItem } from "@/ui/menu";
import { buildChapterRoute, computePercent } from "./books";
import JobState from "./JobState.vue";
import { t } from "./messages";

const { chapter } = defineProps<{
  chapter: Schemas["ListedChapter"];
  number: number;
  items: MenuItem[];
}>();
defineEmits<{ retried: [] }>();

const job = computed(() => ({ ...chapter, id: chapter.jobId }));
const computeWordPercent = (count: number) => computePercent(count, chapter.wordCount);
const details = computed(() => {
  const readText = chapter.wordsRead && t.percentRead(computeWordPercent(chapter.wordsRead));
  return [t.wordCount(chapter.wordCount), chapter.finishedAt ? t.finished : readText].filter(
    Boolean,
  );
});
</script>

<template>
  <li>
    <span class="number muted small" aria-hidden="true">
      <CircleCheck v-if="chapter.finishedAt" />
      <template v-else>{{ number }}</template>
    </span>
    <template v-if="chapter.status === 'ready'">
      <div class="grow">
        <RouterLink class="title" :to="buildChapterRoute(chapter.id)">{{
          chapter.title
        }}</RouterLink>
        <p class="muted small">{{ details.join(" · ") }}</p>
      </div>
      <div class="coverage muted small">
        {{ t.percentKnown(computeWordPercent(chapter.knownCount)) }}
        <div class="bar">
          <span class="known" :style="{ width: `${computeWordPercent(chapter.knownCount)}%` }" />
          <span
            class="learning"
            :style="{ width: `${computeWordPercent(chapter.learningCount)}%` }"
          />
        </div>
      </div>
    </template>
    <div v-else class="grow">
      <p class="title">{{ chapter.title }}</p>
      <JobState :job @retried="$emit('retried')" />
    </div>
    <ActionMenu :label="t.actions(chapter.title)" :items />
  </li>
</template>

<style scoped>
.list > li {
  padding-right: 8px;
}

.number {
  display: grid;
  justify-content: center;
  min-width: 20px;
}

.number svg {
  color: var(--accent);
}

.title {
  display: block;
  color: inherit;
  font: 520 1.0625rem / 1.45 var(--font-serif);
  text-decoration: none;
}

a:hover {
  text-decoration: underline;
}

.coverage {
  width: clamp(84px, 14vw, 150px);
}

.bar {
  display: flex;
  height: 5px;
  margin-top: 3px;
  overflow: hidden;
  border-radius: 3px;
  background: var(--border);
}

.known {
  background: var(--accent);
}

.learning {
  background: light-dark(#e3b23c, var(--warning));
}
</style>
