<script setup lang="ts">
import { useTitle } from "./title";

const { title } = defineProps<{ title: string; text?: string }>();
useTitle(() => title);
</script>

<template>
  <div class="page stack">
    <header>
      <div class="heading row wrap">
        <h1>{{ title }}</h1>
        <div v-if="$slots.actions" class="row wrap"><slot name="actions" /></div>
      </div>
      <p v-if="text" class="muted">{{ text }}</p>
    </header>
    <slot />
  </div>
</template>

<style scoped>
.page {
  max-width: 1000px;
  margin: 0 auto;
  padding: max(24px, var(--gutter)) var(--gutter) 56px;
}

header {
  margin-bottom: 8px;
}

.heading {
  gap: 12px 16px;
}

h1 {
  flex: 1 1 140px;
  max-width: 100%;
}

p {
  max-width: 64ch;
  margin-top: 6px;
}
</style>
