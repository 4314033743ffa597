<!-- The rows of a roster, skipped ones first, and the choice of its sheet and columns. -->
<script setup lang="ts">
import { computed } from "vue";
import type { Schemas } from "@/api/client";
import SelectBox from "@/ui/SelectBox.vue";
import { t } from "./messages";
import { isImportable, type Overrides } from "./preview";

const { preview } = defineProps<{ preview: Schemas["RosterPreview"] }>();
const overrides = defineModel<Overrides>({ required: true });

const sheetOptions = computed(() => Object.fromEntries(preview.sheets.map((name) => [name, name])));
const columnOptions = computed<Record<string, string>>(() =>
  Object.fromEntries(preview.columns.map(({ number, label }) => [number, label])),
);
const nameOptions = computed<Record<string, string>>(() => ({
  ...columnOptions.value,
  "0": t.noColumn,
  ...(preview.isNameAmbiguous && { "": t.chooseColumn }),
}));
const skipped = computed(() => preview.entries.filter((entry) => !isImportable(entry)));
const imported = computed(() => preview.entries.filter(isImportable));
const newCount = computed(() => imported.value.filter(({ status }) => status === "new").length);

function selectColumn(key: "usernameColumn" | "nameColumn", value: string) {
  overrides.value = { ...overrides.value, [key]: Number(value) };
}
</script>

<template>
  <div class="choices">
    <div v-if="preview.sheets.length > 1" class="stack">
      <span class="muted small">{{ t.sheet }}</span>
      <SelectBox
        :model-value="preview.sheet"
        :label="t.sheet"
        :options="sheetOptions"
        @update:model-value="overrides = { sheet: $event }"
      />
    </div>
    <div class="stack">
      <span class="muted small">{{ t.usernameColumn }}</span>
      <SelectBox
        :model-value="String(preview.usernameColumn)"
        :label="t.usernameColumn"
        :options="
          preview.usernameColumn ? columnOptions : { ...columnOptions, '0': t.chooseColumn }
        "
        @update:model-value="selectColumn('usernameColumn', $event)"
      />
    </div>
    <div v-if="preview.usernameColumn" class="stack">
      <span class="muted small">{{ t.nameColumn }}</span>
      <SelectBox
        :model-value="preview.isNameAmbiguous ? '' : String(preview.nameColumn)"
        :label="t.nameColumn"
        :options="nameOptions"
        @update:model-value="selectColumn('nameColumn', $event)"
      />
    </div>
  </div>
  <p v-if="!preview.usernameColumn" class="notice warning" role="status">{{ t.ambiguous }}</p>
  <p v-else-if="preview.isNameAmbiguous" class="notice warning" role="status">
    {{ t.nameAmbiguous }}
  </p>
  <template v-else>
    <p class="notice" :class="skipped.length ? 'warning' : 'info'" role="status">
      {{ t.summary(newCount, imported.length - newCount, skipped.length) }}
    </p>
    <div class="rows" role="region" :aria-label="t.preview" tabindex="0">
      <table class="table small">
        <thead>
          <tr>
            <th>{{ t.row }}</th>
            <th>{{ t.username }}</th>
            <th>{{ t.name }}</th>
            <th>{{ t.status }}</th>
          </tr>
        </thead>
        <tbody>
          <tr v-for="(entry, index) in [...skipped, ...imported]" :key="index">
            <td class="muted">{{ entry.row }}</td>
            <td>{{ entry.username }}</td>
            <td>{{ entry.displayName }}</td>
            <td :class="{ skipped: index < skipped.length }">{{ t.statuses[entry.status] }}</td>
          </tr>
        </tbody>
      </table>
    </div>
  </template>
</template>

<style scoped>
.choices {
  --gap: 4px;
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(120px, 1fr));
  gap: 12px;
}

.choices :deep(select) {
  width: 100%;
}

.rows {
  max-height: 240px;
  overflow: auto;
}

.rows :is(th, td) {
  padding: 6px 8px;
}

.skipped {
  color: var(--warning);
}
</style>
