<script setup lang="ts">
import { reactive } from "vue";
import { api } from "@/api/client";
import { useAction } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import TextField from "@/ui/TextField.vue";
import { showToast } from "@/ui/toasts";
import { t } from "./messages";
import NewPasswordFields from "./NewPasswordFields.vue";

const emit = defineEmits<{ close: [] }>();
const form = reactive({ currentPassword: "", newPassword: "" });
const changePassword = useAction(() => api.POST("/api/v1/me/password", { body: form }), {
  inlineError: true,
  onSuccess() {
    showToast(t.passwordChanged);
    emit("close");
  },
});
</script>

<template>
  <AppDialog
    :title="t.changePassword"
    :text="t.changePasswordText"
    :action="t.changePassword"
    :busy="changePassword.busy"
    :error="changePassword.error"
    @submit="changePassword.run()"
    @close="emit('close')"
  >
    <TextField
      v-model="form.currentPassword"
      :label="t.currentPassword"
      type="password"
      autocomplete="current-password"
      required
    />
    <NewPasswordFields v-model="form.newPassword" :label="t.newPassword" />
  </AppDialog>
</template>
