<script setup lang="ts">
import type { Component } from "vue";
import { START_LOCATION, useRouter } from "vue-router";
import LoginPage from "@/features/account/LoginPage.vue";
import { session } from "@/api/session";
import ConfirmDialog from "@/ui/ConfirmDialog.vue";
import ToastList from "@/ui/ToastList.vue";

defineProps<{ page: Component }>();
const route = useRouter().currentRoute;
</script>

<template>
  <RouterView v-if="route === START_LOCATION || route.meta.isPublic" />
  <!-- The key remounts every component when the account changes. -->
  <component :is="page" v-else-if="session" :key="session.token" />
  <LoginPage v-else />
  <ConfirmDialog />
  <ToastList />
</template>
