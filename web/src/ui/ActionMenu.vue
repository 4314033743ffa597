<!-- The slot replaces the "…" trigger button. `false` entries of `items` are omitted. -->
<script setup lang="ts">
import { Ellipsis } from "@lucide/vue";
import {
  DropdownMenuContent,
  DropdownMenuItem,
  DropdownMenuPortal,
  DropdownMenuRoot,
  DropdownMenuSeparator,
  DropdownMenuTrigger,
} from "reka-ui";
import { nextTick, useTemplateRef } from "vue";
import AppButton from "./AppButton.vue";
import type { MenuItem } from "./menu";

defineProps<{ label?: string; items: (MenuItem | false)[] }>();
const trigger = useTemplateRef("trigger");

// A dialog restores focus to the previously focused element. The menu item is unmounted by then, so
// the trigger is focused first.
async function selectItem(item: MenuItem) {
  await nextTick();
  trigger.value?.$el.focus();
  item.run();
}
</script>

<template>
  <DropdownMenuRoot :modal="false">
    <DropdownMenuTrigger ref="trigger" as-child>
      <slot><AppButton variant="quiet" :icon="Ellipsis" :label /></slot>
    </DropdownMenuTrigger>
    <DropdownMenuPortal>
      <DropdownMenuContent class="menu card" align="end" :side-offset="4" :collision-padding="12">
        <template v-for="item in items.filter((item) => !!item)" :key="item.label">
          <DropdownMenuSeparator v-if="item.hasSeparator" class="menu-separator" />
          <DropdownMenuItem class="row" :class="{ danger: item.danger }" @select="selectItem(item)">
            <component :is="item.icon" />{{ item.label }}
          </DropdownMenuItem>
        </template>
      </DropdownMenuContent>
    </DropdownMenuPortal>
  </DropdownMenuRoot>
</template>

<style>
.menu.card {
  z-index: 50;
  min-width: 200px;
  max-height: var(--reka-dropdown-menu-content-available-height);
  padding: 5px;
  overflow-y: auto;
  border-radius: 12px;
  box-shadow: var(--shadow-raised);

  [role="menuitem"] {
    gap: 10px;
    height: var(--control-height);
    padding: 0 10px;
    border-radius: var(--radius);
    color: var(--tone, var(--text));
    cursor: pointer;
  }

  [data-highlighted] {
    background: var(--tone-soft, var(--accent-soft));
  }

  svg {
    width: 16px;
    color: var(--tone, var(--muted));
  }
}

.menu-separator {
  margin: 5px -5px;
  border-top: 1px solid var(--border);
}
</style>
