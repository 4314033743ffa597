<script setup lang="ts">
import { api, unwrapData } from "@/api/client";
import AuditLog from "./AuditLog.vue";
import { t } from "./messages";
</script>

<template>
  <AuditLog
    :title="t.logins"
    :fetch-page="
      (query, signal) => unwrapData(api.GET('/api/v1/audit/logins', { params: { query }, signal }))
    "
    :columns="[
      [t.username, (row) => row.username ?? t.unknownName],
      [t.address, (row) => row.address],
    ]"
  />
</template>
