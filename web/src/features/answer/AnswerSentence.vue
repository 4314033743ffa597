<!-- A chat model's output is untrusted: it is interpolated as text, and never parsed as markup. -->
<script setup lang="ts">
import { TriangleAlert } from "@lucide/vue";
import { computed } from "vue";
import type { RouteLocationRaw } from "vue-router";
import type { CitationLink, CitedSentence } from "./citations";
import { t } from "./messages";

const { sentence, openId } = defineProps<{
  sentence: CitedSentence;
  /** The `id` of the link whose source is open. */
  openId?: string;
  buildRoute: (link: CitationLink) => RouteLocationRaw;
}>();
const firstLink = computed(() => sentence.links[0]);
const isOpen = computed(() => sentence.links.some(({ id }) => id === openId));
const getCurrent = ({ id }: CitationLink) => (id === openId ? "true" : undefined);
const describeLink = ({ source }: CitationLink) =>
  t.citation(source.number, `${source.filename} ${source.location}`.trim());
</script>

<template>
  <span v-if="!sentence.isSupported" class="sentence unsupported">
    <span class="text">{{ sentence.text }}</span>
    <span class="badge warning"><TriangleAlert />{{ t.unsupported }}</span>
  </span>
  <span v-else-if="!firstLink" class="sentence">{{ sentence.text }}</span>
  <span v-else class="sentence" :class="{ open: isOpen }">
    <RouterLink
      :to="buildRoute(firstLink)"
      :title="describeLink(firstLink)"
      :aria-current="getCurrent(firstLink)"
      :class="{ fields: sentence.fields }"
      draggable="false"
    >
      <template v-if="sentence.fields">
        <span v-for="({ name, value }, column) in sentence.fields" :key="column" class="field">
          <span class="muted">{{ `${name} ` }}</span>
          <span class="text">{{ `${value} ` }}</span>
        </span>
      </template>
      <span v-else class="text">{{ sentence.text }}</span>
      <span class="citation-number" aria-hidden="true">{{ firstLink.source.number }}</span>
    </RouterLink>
    <RouterLink
      v-for="link in sentence.links.slice(1)"
      :key="link.id"
      :to="buildRoute(link)"
      :title="describeLink(link)"
      :aria-label="describeLink(link)"
      :aria-current="getCurrent(link)"
    >
      <span class="citation-number">{{ link.source.number }}</span>
    </RouterLink>
  </span>
</template>

<style scoped>
a {
  border-radius: 3px;
  color: inherit;
  text-decoration: none;
  user-select: text;
}

.text {
  border-radius: 3px;
  box-decoration-break: clone;
}

a:hover .text {
  background: var(--accent-soft);
}

.open a .text {
  background: var(--mark);
}

.citation-number,
.badge {
  margin-inline-start: 4px;
  vertical-align: 0.1em;
}

/* A word joiner. At the start of a line, the mark would seem to belong to the next sentence. */
:is(.citation-number, .badge)::before {
  content: "\2060";
}

a[aria-current] .citation-number {
  background: var(--accent);
  color: var(--on-accent);
}

.fields {
  display: flex;
  flex-wrap: wrap;
  align-items: end;
  gap: 4px 18px;
  font-variant-numeric: tabular-nums;
}

.field {
  min-width: 0;
}

.field .muted {
  display: block;
  font: 0.75rem var(--font-sans);
}

.fields .citation-number {
  margin: 0 0 4px -10px;
}

.unsupported .text {
  color: var(--muted);
  text-decoration: underline wavy var(--warning) 1px;
  text-underline-offset: 4px;
}

.badge {
  font-family: var(--font-sans);
}

.badge svg {
  width: 12px;
  height: 12px;
  margin-inline-end: 4px;
  vertical-align: -1px;
}
</style>
