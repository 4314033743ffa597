<!-- With `label` it renders as an icon-only button. With `to` it renders as a link. -->
<script setup lang="ts">
import { LoaderCircle } from "@lucide/vue";
import type { Component } from "vue";
import { RouterLink, type RouteLocationRaw } from "vue-router";

const { variant = "plain", type = "button" } = defineProps<{
  variant?: "primary" | "plain" | "quiet" | "danger";
  type?: "button" | "submit";
  icon?: Component;
  label?: string;
  to?: RouteLocationRaw;
  busy?: boolean;
}>();
</script>

<template>
  <component
    :is="to ? RouterLink : 'button'"
    v-bind="to ? { to } : { type }"
    class="button"
    :class="[variant, { square: label }]"
    :aria-label="label"
    :title="label"
    :aria-busy="busy || undefined"
  >
    <LoaderCircle v-if="busy" class="spinner" />
    <component :is="icon" v-else-if="icon" />
    <slot />
  </component>
</template>

<style scoped>
.button {
  display: inline-flex;
  flex: none;
  align-items: center;
  justify-content: center;
  gap: 7px;
  height: var(--control-height);
  padding: 0 14px;
  border: 1px solid transparent;
  border-radius: var(--radius);
  color: var(--text);
  font-weight: 500;
  text-decoration: none;
  white-space: nowrap;
}

.button:hover {
  background-image: linear-gradient(var(--hover), var(--hover));
}

.button:disabled {
  opacity: 0.45;
}

.button:disabled,
.button[aria-busy] {
  pointer-events: none;
}

.plain {
  border-color: var(--border-strong);
  background-color: var(--surface);
  box-shadow: var(--shadow);
}

.primary,
.danger {
  background-color: var(--accent);
  color: var(--on-accent);
}

.danger {
  background-color: var(--danger);
}

.quiet {
  padding: 0 10px;
  color: var(--muted);
}

.square {
  width: var(--control-height);
  padding: 0;
}

.button svg {
  width: 16px;
}

.spinner {
  animation: spin 0.9s linear infinite;
}
</style>
