<script setup lang="ts">
import { reactive } from "vue";
import { useRoute, useRouter } from "vue-router";
import { api, unwrapData } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import { session } from "@/api/session";
import AppButton from "@/ui/AppButton.vue";
import TextField from "@/ui/TextField.vue";
import AuthLayout from "./AuthLayout.vue";
import { t } from "./messages";
import NewPasswordFields from "./NewPasswordFields.vue";

const route = useRoute();
const router = useRouter();
const form = reactive({ username: "", password: "" });
const setup = useResource((signal) => unwrapData(api.GET("/api/v1/setup", { signal })));
const createAdmin = useAction(
  () =>
    unwrapData(api.POST("/api/v1/setup", { body: { ...form, token: String(route.query.token) } })),
  {
    inlineError: true,
    onSuccess(newSession) {
      session.value = newSession;
      return router.replace("/library");
    },
  },
);
</script>

<template>
  <AuthLayout v-if="setup.data?.needed === false" :title="t.setUp" :text="t.alreadySetUp">
    <AppButton variant="primary" to="/">{{ t.logIn }}</AppButton>
  </AuthLayout>
  <AuthLayout v-else :title="t.setUp" :text="t.setUpText">
    <form class="stack" @submit.prevent="createAdmin.run()">
      <TextField
        v-model="form.username"
        :label="t.username"
        autocomplete="username"
        autocapitalize="none"
        autofocus
        required
      />
      <NewPasswordFields v-model="form.password" :label="t.password" />
      <p v-if="createAdmin.error" class="notice danger" role="alert">
        {{ createAdmin.error.message }}
      </p>
      <AppButton type="submit" variant="primary" :busy="createAdmin.busy">{{ t.create }}</AppButton>
    </form>
  </AuthLayout>
</template>
