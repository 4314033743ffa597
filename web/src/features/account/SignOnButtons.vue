<!-- One button for each single sign-on provider, above a password form. -->
<script setup lang="ts">
import { Landmark } from "@lucide/vue";
import { api, unwrapData } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import { t } from "./messages";
import { startSignOn, type Provider } from "./signOn";

const { activationToken = undefined } = defineProps<{ activationToken?: string }>();
const options = useResource((signal) => unwrapData(api.GET("/api/v1/sso", { signal })));
const start = useAction((provider: Provider) => startSignOn(provider, activationToken), {
  inlineError: true,
});
</script>

<template>
  <div v-if="options.data?.providers.length" class="stack">
    <AppButton
      v-for="provider in options.data.providers"
      :key="provider"
      variant="primary"
      :icon="Landmark"
      :busy="start.busy"
      @click="start.run(provider)"
    >
      {{ options.data.providers.length > 1 ? t.signOnWith(provider.toUpperCase()) : t.signOn }}
    </AppButton>
    <p v-if="start.error" class="notice danger" role="alert">{{ start.error.message }}</p>
    <p class="separator muted small row">{{ t.orPassword }}</p>
  </div>
</template>

<style scoped>
.separator::before,
.separator::after {
  flex: 1;
  border-top: 1px solid var(--border);
  content: "";
}
</style>
