<script setup lang="ts">
import { ref, watch } from "vue";
import { api, unwrapData, type Schemas } from "@/api/client";
import { useAction, useResource } from "@/api/requests";
import AppDialog from "@/ui/AppDialog.vue";
import LoadState from "@/ui/LoadState.vue";
import { uiMessages } from "@/ui/messages";
import { showToast } from "@/ui/toasts";
import { wordMessages } from "./messages";

const emit = defineEmits<{ close: []; saved: [] }>();
const frequencyList = useResource((signal) =>
  unwrapData(api.GET("/api/v1/vocabulary/commonest", { signal })),
);
const count = ref<number>();
watch(
  () => frequencyList.data,
  (data) => (count.value = data?.count),
);

const save = useAction(
  () => {
    const body = { count: count.value } as Schemas["CommonestChoice"];
    return unwrapData(api.PUT("/api/v1/vocabulary/commonest", { body }));
  },
  {
    inlineError: true,
    onSuccess(response) {
      showToast(wordMessages.frequencyListSaved(response.count));
      emit("saved");
      emit("close");
    },
  },
);
</script>

<template>
  <AppDialog
    wide
    :title="wordMessages.frequencyListTitle"
    :text="wordMessages.frequencyListText"
    :action="uiMessages.save"
    :busy="save.busy || count === undefined"
    :error="save.error"
    @submit="save.run()"
    @close="emit('close')"
  >
    <LoadState v-slot="{ data }" :resource="frequencyList">
      <div class="levels stack" role="radiogroup" :aria-label="wordMessages.frequencyListTitle">
        <label
          v-for="level in [{ count: 0, sample: [] }, ...data.levels]"
          :key="level.count"
          class="row"
        >
          <input v-model="count" type="radio" name="level" :value="level.count" />
          <span class="grow">
            <b>{{ wordMessages.frequencyLevel(level.count) }}</b>
            <span class="muted" lang="en">{{ level.sample.join(", ") }}</span>
          </span>
        </label>
      </div>
    </LoadState>
  </AppDialog>
</template>

<style scoped>
.levels {
  gap: 6px;
}

label {
  gap: 12px;
  padding: 8px 12px;
  border: 1px solid var(--border);
  border-radius: var(--radius);
  cursor: pointer;
}

label:has(:checked) {
  border-color: var(--accent);
  background: var(--accent-soft);
}

b {
  display: block;
  font-weight: 500;
}

[lang] {
  font-family: var(--font-serif);
}
</style>
