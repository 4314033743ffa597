<!--
  Lists every document that Replace would delete, and lets the user resolve ambiguous matches.
-->
<script setup lang="ts">
import { reactive } from "vue";
import { formatBytes, formatTime } from "@/ui/format";
import type { Schemas } from "@/api/client";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import { t } from "./messages";
import type { Decision } from "./planner";
import type { ConflictPrompt } from "./queue";

const { conflicts, resolve } = defineProps<ConflictPrompt>();

const rows = reactive(
  conflicts.map(({ file, candidates }) => ({
    path: file.path,
    candidates,
    isCertain: candidates.length === 1 && candidates[0]?.path === file.path,
    decision: (candidates.length === 1 ? candidates[0] : undefined) as
      Decision<Schemas["File"]> | undefined,
  })),
);

const describeEntry = (entry: Schemas["File"]) =>
  `${formatBytes(entry.size_bytes)} · ${formatTime(entry.uploaded_at)}`;
</script>

<template>
  <AppDialog
    :title="t.replaceTitle(rows.length)"
    :text="t.replaceText"
    :action="t.replace"
    @submit="resolve(rows.map((row) => row.decision ?? 'add'))"
    @close="resolve(rows.map(() => 'skip'))"
  >
    <ul class="notice small stack" tabindex="0" :aria-label="t.replaceTitle(rows.length)">
      <li v-for="(row, index) in rows" :key="index">
        <p v-if="row.isCertain">{{ row.path }}</p>
        <fieldset v-else>
          <legend>{{ t.replacementTarget(row.path) }}</legend>
          <label v-for="entry in row.candidates" :key="entry.id">
            <input v-model="row.decision" type="radio" :name="`${index}`" :value="entry" required />
            <span>
              {{ entry.path }}<br /><span class="muted">{{ describeEntry(entry) }}</span>
            </span>
          </label>
          <label>
            <input v-model="row.decision" type="radio" :name="`${index}`" value="add" required />
            {{ t.noTarget }}
          </label>
        </fieldset>
      </li>
    </ul>
    <template #actions>
      <AppButton @click="resolve(rows.map(() => 'add'))">{{ t.keepBoth }}</AppButton>
    </template>
  </AppDialog>
</template>

<style scoped>
ul {
  gap: 8px;
  max-height: 45vh;
  overflow-y: auto;
  overflow-wrap: anywhere;
}

fieldset {
  margin: 0;
  padding: 0;
  border: 0;
}

legend {
  padding: 0;
  font-weight: 600;
}

label {
  display: flex;
  align-items: center;
  gap: 10px;
  padding: 6px 0;
}

input {
  flex: none;
  margin: 0;
}
</style>
