<script setup lang="ts">
import {
  BookOpen,
  Captions,
  FileBraces,
  FileCode,
  FileImage,
  FileSpreadsheet,
  FileText,
  Globe,
  NotebookText,
  Presentation,
  Sigma,
} from "@lucide/vue";
import { computed } from "vue";
import { getExtension, SLIDE_EXTENSIONS } from "./fileTypes";
import { useLibrary } from "./state";

const FILE_TYPES = [
  { extensions: ["pdf"], icon: FileText, tone: "danger" },
  { extensions: ["doc", "docx", "odt", "rtf"], icon: FileText, tone: "info" },
  { extensions: SLIDE_EXTENSIONS, icon: Presentation, tone: "warning" },
  { extensions: ["xls", "xlsx", "ods", "csv", "tsv"], icon: FileSpreadsheet, tone: "success" },
  { extensions: ["png", "jpg", "jpeg", "webp"], icon: FileImage, tone: "info" },
  { extensions: ["json", "jsonl"], icon: FileBraces },
  { extensions: ["epub"], icon: BookOpen, tone: "success" },
  { extensions: ["html", "htm"], icon: Globe, tone: "info" },
  { extensions: ["ipynb"], icon: NotebookText, tone: "warning" },
  { extensions: ["tex"], icon: Sigma },
  { extensions: ["srt", "vtt"], icon: Captions },
];

const { name } = defineProps<{ name: string }>();
const library = useLibrary();
const fileType = computed(() => {
  const code = { extensions: library.data?.limits.code_extensions ?? [], icon: FileCode, tone: "" };
  return [...FILE_TYPES, code].find(({ extensions }) => extensions.includes(getExtension(name)));
});
</script>

<template>
  <span class="file-icon" :class="fileType?.tone"
    ><component :is="fileType?.icon ?? FileText"
  /></span>
</template>

<style scoped>
.file-icon {
  display: grid;
  flex: none;
  place-items: center;
  width: 34px;
  height: 34px;
  border-radius: 9px;
  background: var(--tone-soft, var(--hover));
  color: var(--tone, var(--muted));
}
</style>
