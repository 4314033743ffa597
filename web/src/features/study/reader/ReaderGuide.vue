<script setup lang="ts">
import { wordMessages } from "../words/messages";
import { STATUSES } from "../words/statuses";
import { t } from "./messages";
</script>

<template>
  <div class="guide stack">
    <p class="muted">{{ t.guide }}</p>
    <ul class="legend row wrap">
      <li class="new">{{ wordMessages.new }}</li>
      <li v-for="status in STATUSES" :key="status" :class="status">
        {{ wordMessages.statuses[status] }}
      </li>
      <li class="phrase">{{ t.phrase }}</li>
    </ul>
    <dl class="small">
      <template v-for="(description, keys) in t.shortcuts" :key="keys">
        <dt>
          <kbd v-for="key in keys.split(' ')" :key>{{ key }}</kbd>
        </dt>
        <dd class="muted">{{ description }}</dd>
      </template>
    </dl>
  </div>
</template>

<style scoped>
.guide {
  gap: 24px;
  padding: 24px 20px;
}

li {
  padding: 1px 7px;
  border-radius: 4px;
  font: 1rem / 1.6 var(--font-serif);
}

.phrase {
  text-decoration: underline 3px var(--phrase-line);
  text-underline-offset: 6px;
}

dl {
  display: grid;
  grid-template-columns: auto 1fr;
  gap: 10px 12px;
}

kbd {
  display: inline-block;
  min-width: 22px;
  margin-right: 3px;
  padding: 0 5px;
  border: 1px solid var(--border-strong);
  border-radius: 5px;
  font: inherit;
  text-align: center;
}
</style>
