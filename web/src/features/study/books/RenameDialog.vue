<script setup lang="ts">
import { ref } from "vue";
import { useAction } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import { uiMessages } from "@/ui/messages";
import TextField from "@/ui/TextField.vue";
import type { Editable } from "./menus";
import { t } from "./messages";

const { target } = defineProps<{ target: Editable }>();
const emit = defineEmits<{ close: []; saved: [] }>();
const title = ref(target.title);

const save = useAction(() => target.rename(title.value), {
  inlineError: true,
  onSuccess() {
    emit("saved");
    emit("close");
  },
});
</script>

<template>
  <AppDialog
    :title="t.rename"
    :action="uiMessages.save"
    :busy="save.busy"
    :error="save.error"
    @submit="save.run()"
    @close="emit('close')"
  >
    <TextField v-model="title" :label="t.title" required maxlength="200" />
  </AppDialog>
</template>
