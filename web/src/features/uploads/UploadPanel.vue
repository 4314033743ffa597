<script setup lang="ts">
import { RotateCw, X } from "@lucide/vue";
import { computed } from "vue";
import AppButton from "@/ui/AppButton.vue";
import { uiMessages } from "@/ui/messages";
import ProgressBar from "@/ui/ProgressBar.vue";
import { t } from "./messages";
import { useUploadQueue } from "./queues";

const MAX_LISTED_ITEMS = 200;
const { status, report, stop, retry, dismiss } = useUploadQueue();

const heading = computed(() => {
  if (status.pendingSelectionCount)
    return status.waiting.length ? t.sending(status.waiting.length) : t.checking;
  const { addedCount, restoredCount, retryingCount } = report.value;
  const parts = [
    addedCount && t.added(addedCount),
    restoredCount && t.restored(restoredCount),
    retryingCount && t.retrying(retryingCount),
  ];
  return parts.filter(Boolean).join(" · ") || t.added(0);
});

const problemSummary = computed(() => {
  const { failures, omissions } = report.value;
  const parts = [
    failures.length && t.failed(failures.length),
    omissions.length && t.omitted(omissions.length),
  ];
  return parts.filter(Boolean).join(" · ");
});

/** The file that is being transmitted. The files of a batch are sent in order. */
const currentUpload = computed(() => {
  let bytes = status.sentBytes;
  for (const { source, path } of status.sending) {
    const { file } = source;
    if (bytes < file.size || path === status.sending.at(-1)?.path) {
      return { path, progress: Math.min(1, bytes / file.size) };
    }
    bytes -= file.size;
  }
  return undefined;
});

const items = computed(() => {
  const { unsent, failures, omissions } = report.value;
  return [
    ...[...unsent, ...failures].map((item) => ({ ...item, danger: true })),
    ...omissions.filter((item) => !item.file).map((item) => ({ ...item, danger: false })),
  ];
});
const isVisible = computed(
  () =>
    status.pendingSelectionCount ||
    problemSummary.value ||
    report.value.restoredCount ||
    report.value.retryingCount,
);
</script>

<template>
  <section v-if="isVisible" class="uploads card stack" :aria-label="t.title">
    <header class="row">
      <p class="grow" role="status">
        <strong>{{ heading }}</strong>
        <span v-if="problemSummary" class="muted"> · {{ problemSummary }}</span>
      </p>
      <AppButton v-if="status.pendingSelectionCount" @click="stop">{{ t.stop }}</AppButton>
      <template v-else>
        <AppButton v-if="report.unsent.length" :icon="RotateCw" @click="retry">{{
          uiMessages.retry
        }}</AppButton>
        <AppButton variant="quiet" :icon="X" :label="uiMessages.close" @click="dismiss" />
      </template>
    </header>
    <template v-if="currentUpload">
      <p class="muted small truncate">{{ status.isPaused ? t.paused : currentUpload.path }}</p>
      <ProgressBar
        :key="currentUpload.path"
        :label="currentUpload.path"
        :value="currentUpload.progress"
      />
    </template>
    <ul v-if="items.length" class="small" tabindex="0" :aria-label="problemSummary">
      <li
        v-for="({ path, reason, danger }, index) in items.slice(0, MAX_LISTED_ITEMS)"
        :key="index"
        :class="{ danger }"
      >
        <span>{{ path }}</span>
        <span class="reason">{{ reason }}</span>
      </li>
      <li v-if="items.length > MAX_LISTED_ITEMS" class="muted">
        {{ t.moreItems(items.length - MAX_LISTED_ITEMS) }}
      </li>
    </ul>
  </section>
</template>

<style scoped>
.uploads {
  gap: 6px;
  padding: 8px 16px 14px;
}

header {
  margin-right: -8px;
}

strong {
  font-weight: 600;
}

ul {
  max-height: 180px;
  overflow-y: auto;
}

li {
  display: grid;
  grid-template-columns: repeat(auto-fit, minmax(240px, 1fr));
  column-gap: 16px;
  padding: 3px 0;
  overflow-wrap: anywhere;
}

.reason {
  color: var(--tone, var(--muted));
}
</style>
