<!-- Displays `tex` as text until it enters the viewport, and then the result of `render`. -->
<script setup lang="ts">
import { useTemplateRef, type VNodeChild } from "vue";
import { useVisibility } from "./visibility";

defineProps<{ tex: string; render: () => VNodeChild }>();
const isVisible = useVisibility(useTemplateRef<HTMLElement>("container"));
</script>

<template>
  <span ref="container">
    <component :is="render" v-if="isVisible" />
    <template v-else>{{ tex }}</template>
  </span>
</template>
