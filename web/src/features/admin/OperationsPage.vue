<script setup lang="ts">
import { ref } from "vue";
import { api, unwrapData } from "@/api/client";
import SelectBox from "@/ui/SelectBox.vue";
import AuditLog from "./AuditLog.vue";
import { t } from "./messages";

const action = ref<keyof typeof t.actionTypes>("");

function fetchPage(filter: object, signal: AbortSignal) {
  const query = { ...filter, action: action.value || undefined };
  return unwrapData(api.GET("/api/v1/audit/operations", { params: { query }, signal }));
}
</script>

<template>
  <AuditLog
    :title="t.operations"
    :fetch-page
    :extra-filter="action"
    :columns="[
      [t.action, (row) => t.actionTypes[row.action]],
      [t.target, (row) => row.target],
      [t.actor, (row) => (row.via === 'command_line' ? t.commandLine : row.actor)],
    ]"
  >
    <SelectBox v-model="action" :label="t.action" :options="t.actionTypes" />
  </AuditLog>
</template>
