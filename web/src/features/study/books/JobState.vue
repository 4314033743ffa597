<!-- The status of an unfinished `job`, or the error and a retry button of a failed one. -->
<script setup lang="ts">
import { RotateCw } from "@lucide/vue";
import { computed, ref, watch } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useAction } from "@/api/requests";
import { translateMessage } from "@/api/translation";
import AppButton from "@/ui/AppButton.vue";
import { uiMessages } from "@/ui/messages";
import { t } from "./messages";

const { job } = defineProps<{
  job: Pick<Schemas["Job"], "id" | "status" | "errorReason" | "errorCode" | "params">;
}>();
const emit = defineEmits<{ retried: [] }>();

// Holds the retry's response, so that the new status is displayed even if the next reload fails.
const retriedJob = ref<Schemas["Job"]>();
watch(
  () => job,
  () => (retriedJob.value = undefined),
);
const status = computed(() => (retriedJob.value ?? job).status);

const retry = useAction(
  () =>
    unwrapData(api.POST("/api/v1/jobs/{job_id}/retry", { params: { path: { job_id: job.id } } })),
  {
    onSuccess(response) {
      retriedJob.value = response;
      emit("retried");
    },
  },
);
</script>

<template>
  <div v-if="status !== 'ready'" class="row wrap" role="status">
    <span class="badge" :class="status === 'failed' ? 'danger' : 'info'">
      {{ t.statuses[status] }}
    </span>
    <template v-if="status === 'failed'">
      <span class="small">
        {{
          job.errorCode === "attempts_exhausted"
            ? t.attemptsExhausted
            : translateMessage({
                error_code: job.errorCode,
                params: job.params,
                text: job.errorReason,
              })
        }}
      </span>
      <AppButton variant="quiet" :icon="RotateCw" :busy="retry.busy" @click="retry.run()">
        {{ uiMessages.retry }}
      </AppButton>
    </template>
  </div>
</template>
