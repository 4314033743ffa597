<!-- The parent must key it by `word`, so that it never displays the previous word's entries. -->
<script setup lang="ts">
import { reactive } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useResource } from "@/api/requests";
import LoadState from "@/ui/LoadState.vue";
import { wordMessages } from "./messages";

const COLLAPSED_SENSE_COUNT = 3;

const { word } = defineProps<{ word: string }>();
const lookup = useResource((signal) =>
  unwrapData(api.GET("/api/v1/dictionary", { params: { query: { word } }, signal })),
);
const expandedEntries = reactive(new Set<Schemas["Entry"]>());
const getVisibleSenses = (entry: Schemas["Entry"]) =>
  expandedEntries.has(entry) ? entry.senses : entry.senses.slice(0, COLLAPSED_SENSE_COUNT);
</script>

<template>
  <section class="stack" :aria-label="wordMessages.dictionary">
    <LoadState v-slot="{ data }" :resource="lookup">
      <p v-if="!data.entries.length" class="muted">{{ wordMessages.noEntry }}</p>
      <div v-for="(entry, index) in data.entries" :key="index">
        <p class="entry-header row wrap small muted">
          <b lang="en">{{ entry.headword }}</b>
          <span v-if="entry.phonetic">/{{ entry.phonetic }}/</span>
          <span v-if="entry.partOfSpeech">{{
            wordMessages.partsOfSpeech[entry.partOfSpeech]
          }}</span>
          <span v-if="entry.match === 'lemma'" class="badge info truncate">{{
            wordMessages.baseFormOf(word)
          }}</span>
          <span class="source">{{ entry.source }}</span>
        </p>
        <ol>
          <li v-for="(sense, senseIndex) in getVisibleSenses(entry)" :key="senseIndex">
            {{ sense.definition }}
            <span v-if="sense.synonyms.length" class="muted small">
              ≈&nbsp;{{ sense.synonyms.slice(0, 3).join(", ") }}
            </span>
            <q v-if="sense.examples[0]" class="muted" lang="en">{{ sense.examples[0] }}</q>
          </li>
        </ol>
        <button
          v-if="getVisibleSenses(entry).length < entry.senses.length"
          type="button"
          class="small"
          @click="expandedEntries.add(entry)"
        >
          {{ wordMessages.moreSenses(entry.senses.length - COLLAPSED_SENSE_COUNT) }}
        </button>
      </div>
    </LoadState>
  </section>
</template>

<style scoped>
section {
  gap: 14px;
}

.entry-header {
  align-items: baseline;
  gap: 2px 8px;
}

b {
  color: var(--text);
  font: 600 1rem var(--font-serif);
}

.source {
  margin-left: auto;
  font-size: 0.75rem;
}

ol {
  padding-left: 22px;
  list-style: decimal;
}

li {
  margin-top: 4px;
}

li::marker {
  color: var(--muted);
  font-size: var(--font-size-small);
}

q {
  display: block;
  font-family: var(--font-serif);
}

button {
  margin-left: 22px;
  padding: 4px 0;
  color: var(--accent);
  font-weight: 500;
}
</style>
