<script setup lang="ts">
import AppDialog from "./AppDialog.vue";
import { pendingConfirmation } from "./confirmation";
</script>

<template>
  <AppDialog
    v-if="pendingConfirmation"
    :title="pendingConfirmation.title"
    :text="pendingConfirmation.text"
    :action="pendingConfirmation.action"
    :danger="pendingConfirmation.danger"
    @submit="pendingConfirmation.resolve(true)"
    @close="pendingConfirmation.resolve(false)"
  />
</template>
