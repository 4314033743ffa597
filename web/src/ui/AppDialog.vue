<!-- A modal form, open while it is mounted. Without `action` it has no submit button. -->
<script setup lang="ts">
import {
  DialogContent,
  DialogDescription,
  DialogOverlay,
  DialogPortal,
  DialogRoot,
  DialogTitle,
} from "reka-ui";
import AppButton from "./AppButton.vue";
import { uiMessages } from "./messages";

defineProps<{
  title: string;
  text?: string;
  action?: string;
  danger?: boolean;
  busy?: boolean;
  error?: Error;
  wide?: boolean;
}>();
const emit = defineEmits<{ submit: []; close: [] }>();
</script>

<template>
  <DialogRoot open @update:open="emit('close')">
    <DialogPortal>
      <DialogOverlay class="dialog-overlay">
        <DialogContent class="dialog card" :class="{ wide }" @interact-outside.prevent>
          <form class="stack" @submit.prevent="busy || emit('submit')">
            <header>
              <DialogTitle>{{ title }}</DialogTitle>
              <DialogDescription class="muted">{{ text }}</DialogDescription>
            </header>
            <slot />
            <p v-if="error" class="notice danger" role="alert">{{ error.message }}</p>
            <footer class="row wrap">
              <AppButton @click="emit('close')">{{
                action ? uiMessages.cancel : uiMessages.done
              }}</AppButton>
              <slot name="actions" />
              <AppButton v-if="action" type="submit" :variant="danger ? 'danger' : 'primary'" :busy>
                {{ action }}
              </AppButton>
            </footer>
          </form>
        </DialogContent>
      </DialogOverlay>
    </DialogPortal>
  </DialogRoot>
</template>

<style>
.dialog-overlay {
  position: fixed;
  z-index: 40;
  inset: 0;
  display: flex;
  padding: 16px;
  overflow-y: auto;
  background: light-dark(#20231f59, #000000a6);
  animation: fade-in 0.12s;
}

.dialog {
  width: min(440px, 100%);
  margin: auto;
  padding: 24px;
  box-shadow: var(--shadow-raised);

  &.wide {
    width: min(680px, 100%);
  }

  header h2 {
    margin-bottom: 6px;
    font: 560 1.3125rem / 1.3 var(--font-serif);
  }

  footer {
    justify-content: end;
    margin-top: 6px;
  }
}
</style>
