<script setup lang="ts">
import { reactive } from "vue";
import { api, unwrapData } from "@/api/client";
import { hasStatus } from "@/api/errors";
import { useAction, useResource } from "@/api/requests";
import { session, sessionExpired } from "@/api/session";
import AppButton from "@/ui/AppButton.vue";
import TextField from "@/ui/TextField.vue";
import AuthLayout from "./AuthLayout.vue";
import { t } from "./messages";
import SignOnButtons from "./SignOnButtons.vue";

const form = reactive({ username: "", password: "" });
const setup = useResource((signal) => unwrapData(api.GET("/api/v1/setup", { signal })));
const logIn = useAction(
  () => {
    sessionExpired.value = false;
    return unwrapData(api.POST("/api/v1/login", { body: form }));
  },
  { inlineError: true, onSuccess: (newSession) => (session.value = newSession) },
);
</script>

<template>
  <AuthLayout :title="t.welcome" :text="t.tagline">
    <p v-if="setup.data?.needed" class="notice info">{{ t.noAdmin }}</p>
    <p v-if="sessionExpired" class="notice warning" role="alert">{{ t.sessionExpired }}</p>
    <p v-if="$route.path.startsWith('/join/')" class="notice info">{{ t.logInToJoin }}</p>
    <SignOnButtons />
    <form class="stack" @submit.prevent="logIn.run()">
      <TextField
        v-model="form.username"
        :label="t.username"
        autocomplete="username"
        autocapitalize="none"
        autofocus
        required
      />
      <TextField
        v-model="form.password"
        :label="t.password"
        type="password"
        autocomplete="current-password"
        required
      />
      <p v-if="logIn.error" class="notice danger" role="alert">
        {{ hasStatus(logIn.error, 401) ? t.invalidCredentials : logIn.error.message }}
      </p>
      <AppButton type="submit" variant="primary" :busy="logIn.busy">{{ t.logIn }}</AppButton>
    </form>
    <p class="muted small">{{ t.noAccount }}</p>
  </AuthLayout>
</template>
