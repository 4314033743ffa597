<!-- Creates an account or, if `account` is set, resets its password. -->
<script setup lang="ts">
import { Copy } from "@lucide/vue";
import { ref } from "vue";
import { api, type Schemas } from "@/api/client";
import { useAction } from "@/api/requests";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import { copyToClipboard } from "@/ui/clipboard";
import { uiMessages } from "@/ui/messages";
import TextField from "@/ui/TextField.vue";
import { t } from "./messages";

// 32 visually unambiguous characters.
const PASSWORD_ALPHABET = "abcdefghijkmnpqrstuvwxyz23456789";

const { account } = defineProps<{ account?: Schemas["User"] }>();
const emit = defineEmits<{ close: [] }>();
const username = ref("");
const randomCharacters = [...crypto.getRandomValues(new Uint8Array(16))].map(
  (byte) => PASSWORD_ALPHABET[byte % 32],
);
const password = ref(randomCharacters.join("").replace(/.{4}(?=.)/g, "$&-"));
// The fields stay editable while the request is pending, so this holds the submitted values.
const savedCredentials = ref<{ username: string; password: string }>();

const save = useAction(
  async () => {
    const body = { password: password.value };
    const name = account?.username ?? username.value;
    if (account) {
      const params = { path: { account_id: account.id } };
      await api.PATCH("/api/v1/accounts/{account_id}", { params, body });
    } else {
      await api.POST("/api/v1/accounts", { body: { ...body, username: name } });
    }
    savedCredentials.value = { ...body, username: name };
  },
  { inlineError: true },
);
</script>

<template>
  <AppDialog
    v-if="savedCredentials"
    :title="
      account ? t.resetDone(savedCredentials.username) : t.createdAccount(savedCredentials.username)
    "
    :text="t.copyPassword"
    @close="emit('close')"
  >
    <div class="row">
      <input
        class="input grow"
        readonly
        :value="savedCredentials.password"
        :aria-label="t.password"
      />
      <AppButton
        :icon="Copy"
        :label="uiMessages.copy"
        @click="copyToClipboard(savedCredentials.password)"
      />
    </div>
  </AppDialog>
  <AppDialog
    v-else
    :title="account ? t.resetTitle(account.username) : t.newAccount"
    :text="account ? t.resetText : t.newAccountText"
    :action="account ? t.reset : t.create"
    :busy="save.busy"
    :error="save.error"
    @submit="save.run()"
    @close="emit('close')"
  >
    <TextField
      v-if="!account"
      v-model="username"
      :label="t.username"
      autocomplete="off"
      autocapitalize="none"
      required
    />
    <div class="password row">
      <div class="grow">
        <TextField
          v-model="password"
          :label="t.password"
          :hint="t.passwordHint"
          autocomplete="off"
          spellcheck="false"
          required
        />
      </div>
      <AppButton :icon="Copy" :label="uiMessages.copy" @click="copyToClipboard(password)" />
    </div>
  </AppDialog>
</template>

<style scoped>
.password {
  align-items: start;
}

.password > .button {
  margin-top: calc(1lh + 5px);
}
</style>
