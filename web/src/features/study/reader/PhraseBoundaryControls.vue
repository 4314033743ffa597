<!--
  Buttons that move either boundary of `span`, since selection handles are imprecise on a
  touchscreen.
-->
<script setup lang="ts">
import { ChevronLeft, ChevronRight } from "@lucide/vue";
import { computed } from "vue";
import AppButton from "@/ui/AppButton.vue";
import { t } from "./messages";
import type { PageWords, Span } from "./pageWords";

const { span } = defineProps<{ words: PageWords; span: Span }>();
defineEmits<{ select: [span: Span] }>();

const adjustments = computed(() => {
  const { first, last } = span;
  return {
    start: [
      {
        label: t.boundaryActions.startEarlier,
        icon: ChevronLeft,
        newSpan: { first: first - 1, last },
      },
      {
        label: t.boundaryActions.startLater,
        icon: ChevronRight,
        newSpan: { first: first + 1, last },
      },
    ],
    end: [
      {
        label: t.boundaryActions.endEarlier,
        icon: ChevronLeft,
        newSpan: { first, last: last - 1 },
      },
      { label: t.boundaryActions.endLater, icon: ChevronRight, newSpan: { first, last: last + 1 } },
    ],
  };
});
</script>

<template>
  <div class="boundaries row muted small">
    <div v-for="(buttons, boundary) in adjustments" :key="boundary" class="row">
      <span>{{ t[boundary] }}</span>
      <AppButton
        v-for="({ label, icon, newSpan }, index) in buttons"
        :key="index"
        variant="quiet"
        :icon
        :label
        :disabled="!words.canSave(newSpan)"
        @click="$emit('select', newSpan)"
      />
    </div>
  </div>
</template>

<style scoped>
.boundaries {
  --control-height: 34px;

  justify-content: space-between;
}

.boundaries > div {
  gap: 2px;
}
</style>
