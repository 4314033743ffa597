<!-- A password and its confirmation. The form cannot be submitted while they differ. -->
<script setup lang="ts">
import { ref, useTemplateRef, watchEffect } from "vue";
import TextField from "@/ui/TextField.vue";
import { t } from "./messages";

defineProps<{ label: string }>();
const password = defineModel<string>({ required: true });
const repeatedPassword = ref("");
const repeatField = useTemplateRef("repeatField");

watchEffect(() => {
  const validationMessage = repeatedPassword.value === password.value ? "" : t.passwordMismatch;
  repeatField.value?.$el.querySelector("input").setCustomValidity(validationMessage);
});
</script>

<template>
  <TextField
    v-model="password"
    :label
    :hint="t.passwordRule"
    type="password"
    autocomplete="new-password"
    required
  />
  <TextField
    ref="repeatField"
    v-model="repeatedPassword"
    :label="t.repeatPassword"
    type="password"
    autocomplete="new-password"
    required
  />
</template>
