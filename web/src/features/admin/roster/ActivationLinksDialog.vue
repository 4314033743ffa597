<!-- Activation links to copy, export, or print as one slip for each member. -->
<script setup lang="ts">
import { Copy, Download, Printer } from "@lucide/vue";
import { computed } from "vue";
import type { Schemas } from "@/api/client";
import AppButton from "@/ui/AppButton.vue";
import AppDialog from "@/ui/AppDialog.vue";
import { copyToClipboard } from "@/ui/clipboard";
import { downloadBlob } from "@/ui/download";
import { formatDate } from "@/ui/format";
import { createCsv } from "./csv";
import { t } from "./messages";
import QrCode from "./QrCode.vue";

const { items } = defineProps<{ items: Schemas["ActivationLink"][] }>();
const emit = defineEmits<{ close: [] }>();

const links = computed(() =>
  items.flatMap(({ link, ...item }) => (link ? [{ ...item, link }] : [])),
);
const expiryDate = computed(() => {
  const expiresAt = links.value[0]?.expiresAt;
  return expiresAt ? formatDate(expiresAt) : "";
});

function exportLinks() {
  const rows = links.value.map(({ username, displayName, link }) => [username, displayName, link]);
  downloadBlob(createCsv([[t.username, t.name, t.link], ...rows]), "activation-links.csv");
}

const printSlips = () => window.print();
</script>

<template>
  <AppDialog v-if="!links.length" :title="t.links" :text="t.noLinks" @close="emit('close')" />
  <AppDialog v-else wide :title="t.links" :text="t.linksText(expiryDate)" @close="emit('close')">
    <ul class="links stack" :aria-label="t.links">
      <li v-for="{ username, displayName, link } in links" :key="username" class="row">
        <span class="member truncate">{{ username }} {{ displayName }}</span>
        <input class="input grow" readonly :value="link" :aria-label="t.linkOf(username)" />
        <AppButton :icon="Copy" :label="t.copyLink(username)" @click="copyToClipboard(link)" />
      </li>
    </ul>
    <template #actions>
      <AppButton :icon="Printer" @click="printSlips">{{ t.print }}</AppButton>
      <AppButton variant="primary" :icon="Download" @click="exportLinks">{{ t.export }}</AppButton>
    </template>
    <Teleport to="body">
      <div class="activation-slips">
        <section
          v-for="{ username, displayName, link, qrCode } in links"
          :key="username"
          class="row"
        >
          <QrCode :rows="qrCode" />
          <div class="grow">
            <h2>{{ displayName }}</h2>
            <p>{{ t.username }}: {{ username }}</p>
            <p class="small">{{ t.slipText(expiryDate) }}</p>
            <code>{{ link }}</code>
          </div>
        </section>
      </div>
    </Teleport>
  </AppDialog>
</template>

<style scoped>
.links {
  --gap: 8px;
  max-height: 320px;
  padding: 2px;
  overflow-y: auto;
}

.member {
  width: 42%;
}
</style>

<style>
.activation-slips {
  display: none;
}

@media print {
  :root:has(.activation-slips) {
    color-scheme: light !important;
  }

  body:has(> .activation-slips) {
    overflow: visible !important;
    background: none;

    > :not(.activation-slips) {
      display: none !important;
    }
  }

  .activation-slips {
    display: block;

    section {
      gap: 16px;
      padding: 12px 0;
      border-bottom: 1px dashed;
      break-inside: avoid;
    }
  }
}
</style>
