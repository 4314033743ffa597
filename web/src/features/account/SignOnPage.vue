<!-- Where the single sign-on provider's response arrives. -->
<script setup lang="ts">
import { useRoute, useRouter } from "vue-router";
import { useAction } from "@/api/requests";
import { session, sessionExpired } from "@/api/session";
import AppButton from "@/ui/AppButton.vue";
import AuthLayout from "./AuthLayout.vue";
import { t } from "./messages";
import { finishSignOn } from "./signOn";

const router = useRouter();
const parameters = Object.entries(useRoute().query).map(([name, value]) => [name, String(value)]);

const finish = useAction(finishSignOn, {
  inlineError: true,
  async onSuccess({ newSession, returnUrl }) {
    sessionExpired.value = false;
    session.value = newSession;
    const url = new URL(returnUrl ?? "#/", location.href);
    if (url.pathname === location.pathname) await router.replace(url.hash.slice(1) || "/");
    else location.replace(url);
  },
});
finish.run(Object.fromEntries(parameters));
</script>

<template>
  <AuthLayout :title="t.signOnTitle" :text="finish.error ? '' : t.signingOn">
    <template v-if="finish.error">
      <p class="notice danger" role="alert">{{ finish.error.message }}</p>
      <AppButton to="/">{{ t.backToLogin }}</AppButton>
    </template>
  </AuthLayout>
</template>
