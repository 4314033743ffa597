<!-- Approves the `pkb login` that shows `code`. -->
<script setup lang="ts">
import { computed, ref } from "vue";
import { useRoute } from "vue-router";
import { api } from "@/api/client";
import { useAction } from "@/api/requests";
import { session } from "@/api/session";
import AppButton from "@/ui/AppButton.vue";
import PageLayout from "@/ui/PageLayout.vue";
import { t } from "./messages";

const route = useRoute();
const code = computed(() => String(route.params.code));
const approvedCode = ref<string>();
const approve = useAction(
  async (code: string) => {
    await api.POST("/api/v1/device-logins", { body: { code } });
    approvedCode.value = code;
  },
  { inlineError: true },
);
</script>

<template>
  <PageLayout :title="t.deviceTitle">
    <p v-if="approvedCode === code" class="notice success" role="status">{{ t.deviceApproved }}</p>
    <div v-else class="card padded stack">
      <p>{{ t.deviceText(session?.user.username ?? "") }}</p>
      <code>{{ code }}</code>
      <p class="notice warning">{{ t.deviceWarning }}</p>
      <p v-if="approve.error" class="notice danger" role="alert">{{ approve.error.message }}</p>
      <div class="row">
        <AppButton variant="primary" :busy="approve.busy" @click="approve.run(code)">
          {{ t.approve }}
        </AppButton>
        <AppButton to="/">{{ t.decline }}</AppButton>
      </div>
    </div>
  </PageLayout>
</template>

<style scoped>
.card {
  max-width: 560px;
}

code {
  font-size: 1.375rem;
  font-weight: 600;
}
</style>
