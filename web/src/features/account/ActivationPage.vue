<script setup lang="ts">
import { computed, ref } from "vue";
import { useRoute, useRouter } from "vue-router";
import { api, unwrapData } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import { session } from "@/api/session";
import AppButton from "@/ui/AppButton.vue";
import TextField from "@/ui/TextField.vue";
import AuthLayout from "./AuthLayout.vue";
import { t } from "./messages";
import NewPasswordFields from "./NewPasswordFields.vue";
import SignOnButtons from "./SignOnButtons.vue";

const route = useRoute();
const router = useRouter();
// The route changes before the page is unmounted, which must not request an empty token.
const token = computed<string>((previous) => String(route.query.token ?? previous ?? ""));
const password = ref("");

const account = useResource(
  (signal) =>
    unwrapData(api.POST("/api/v1/activation/preview", { body: { token: token.value }, signal })),
  { watch: token },
);
const activate = useAction(
  () => {
    const body = { token: token.value, password: password.value };
    return unwrapData(api.POST("/api/v1/activation", { body }));
  },
  {
    inlineError: true,
    onSuccess(newSession) {
      session.value = newSession;
      return router.replace("/");
    },
  },
);
</script>

<template>
  <AuthLayout v-if="account.error" :title="t.activateTitle" :text="account.error.message">
    <AppButton variant="primary" to="/">{{ t.logIn }}</AppButton>
  </AuthLayout>
  <AuthLayout
    v-else-if="account.data"
    :title="t.activateTitle"
    :text="t.activateText(account.data.displayName || account.data.username)"
  >
    <SignOnButtons :activation-token="token" />
    <form class="stack" @submit.prevent="activate.run()">
      <TextField
        :model-value="account.data.username"
        :label="t.username"
        autocomplete="username"
        readonly
      />
      <NewPasswordFields v-model="password" :label="t.password" />
      <p v-if="activate.error" class="notice danger" role="alert">{{ activate.error.message }}</p>
      <AppButton type="submit" variant="primary" :busy="activate.busy">{{ t.activate }}</AppButton>
    </form>
  </AuthLayout>
</template>
