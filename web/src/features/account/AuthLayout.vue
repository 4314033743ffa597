<!-- The layout of the login and setup pages. -->
<script setup lang="ts">
import BrandMark from "@/shell/BrandMark.vue";
import { preferenceItems } from "@/shell/preferences";
import AppButton from "@/ui/AppButton.vue";
import { useTitle } from "@/ui/title";

const { title } = defineProps<{ title: string; text: string }>();
useTitle(() => title);
</script>

<template>
  <div class="auth-layout">
    <header class="row">
      <BrandMark class="grow" />
      <AppButton
        v-for="({ icon, label, run }, index) in preferenceItems"
        :key="index"
        variant="quiet"
        :icon
        :label
        @click="run"
      />
    </header>
    <main class="stack">
      <div>
        <h1>{{ title }}</h1>
        <p class="muted">{{ text }}</p>
      </div>
      <slot />
    </main>
  </div>
</template>

<style scoped>
.auth-layout {
  --control-height: 42px;
  display: grid;
  grid-template-rows: auto 1fr;
  min-height: 100dvh;
  padding: 14px 20px;
}

main {
  gap: 24px;
  place-self: center;
  width: min(360px, 100%);
  padding: 24px 0 14vh;
}

h1 {
  margin-bottom: 8px;
  font-size: 2.125rem;
}
</style>
