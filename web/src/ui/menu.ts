import type { Component } from "vue";

export interface MenuItem {
  label: string;
  icon: Component;
  run(): unknown;
  danger?: boolean;
  /** Renders a separator above the item. */
  hasSeparator?: boolean;
}
