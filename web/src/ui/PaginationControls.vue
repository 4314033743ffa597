<!-- The page number is 1-based, and `size` is the number of items per page. -->
<script setup lang="ts">
import { ChevronLeft, ChevronRight } from "@lucide/vue";
import { computed } from "vue";
import { formatNumber } from "./format";
import AppButton from "./AppButton.vue";
import { uiMessages } from "./messages";

const { size, total } = defineProps<{ size: number; total: number }>();
const page = defineModel<number>({ required: true });
const first = computed(() => (page.value - 1) * size + 1);
const last = computed(() => Math.min(page.value * size, total));
</script>

<template>
  <div class="row">
    <p class="grow muted small" aria-live="polite">
      {{ uiMessages.range(formatNumber(first), formatNumber(last), formatNumber(total)) }}
    </p>
    <AppButton
      :icon="ChevronLeft"
      :label="uiMessages.previousPage"
      :disabled="page <= 1"
      @click="page--"
    />
    <AppButton
      :icon="ChevronRight"
      :label="uiMessages.nextPage"
      :disabled="last >= total"
      @click="page++"
    />
  </div>
</template>
