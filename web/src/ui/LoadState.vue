<!-- Renders `resource`: a loading skeleton, its error, or the slot with its data. -->
<script setup lang="ts" generic="T">
import { CloudAlert } from "@lucide/vue";
import type { Resource } from "@/api/requests";
import AppButton from "./AppButton.vue";
import EmptyState from "./EmptyState.vue";
import { uiMessages } from "./messages";

defineProps<{ resource: Resource<T> }>();
defineSlots<{ default(props: { data: T }): unknown }>();
</script>

<template>
  <template v-if="resource.data !== undefined">
    <p v-if="resource.error" class="notice warning" role="alert">{{ resource.error.message }}</p>
    <slot :data="resource.data" />
  </template>
  <EmptyState
    v-else-if="resource.error"
    class="warning"
    role="alert"
    :icon="CloudAlert"
    :title="uiMessages.loadFailed"
    :text="resource.error.message"
  >
    <AppButton :busy="resource.loading" @click="resource.reload()">{{
      uiMessages.retry
    }}</AppButton>
  </EmptyState>
  <div v-else class="skeleton stack" role="status" :aria-label="uiMessages.loading">
    <span v-for="line in 3" :key="line" />
  </div>
</template>

<style scoped>
/* The skeleton fades in after a delay, so that a fast response causes no flicker. */
.skeleton {
  animation: fade-in 0.4s 0.2s backwards;
}

span {
  height: 64px;
  border-radius: var(--radius-large);
  background: var(--hover);
}
</style>
