<script setup lang="ts">
import { ArrowLeft } from "@lucide/vue";
import { computed } from "vue";
import { useRouter } from "vue-router";
import AppButton from "@/ui/AppButton.vue";
import { useTitle } from "@/ui/title";
import { t } from "./messages";
import SourceViewer from "./SourceViewer.vue";

const { page } = defineProps<{ fileId: string; chunk?: string; page?: string; q?: string }>();
const router = useRouter();
useTitle(() => t.source);

const initialPage = computed(() => (/^[1-9]\d{0,8}$/.test(page ?? "") ? Number(page) : undefined));
const goBack = () => (history.state.back ? router.back() : router.push("/library"));
</script>

<template>
  <SourceViewer :key="`${fileId} ${chunk} ${page}`" :file-id :chunk :initial-page :query="q">
    <AppButton variant="quiet" :icon="ArrowLeft" :label="t.back" @click="goBack" />
  </SourceViewer>
</template>
