<script setup lang="ts">
import { Volume2 } from "@lucide/vue";
import AppButton from "@/ui/AppButton.vue";
import { wordMessages } from "./messages";
import { canSpeak, speakText } from "./speech";

defineProps<{ text: string }>();
</script>

<template>
  <AppButton
    v-if="canSpeak"
    variant="quiet"
    :icon="Volume2"
    :label="wordMessages.speak"
    @click="speakText(text)"
  />
</template>
