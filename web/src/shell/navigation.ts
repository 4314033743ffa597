import type { Component } from "vue";

export interface NavigationEntry {
  /** The entry is active on this path and on all of its subpaths. */
  to: string;
  icon: Component;
  label(): string;
  /** If true, the entry has its own tab on a phone. Other entries are in the "More" menu. */
  tab?: boolean;
}

export interface NavigationGroup {
  label?(): string;
  entries: NavigationEntry[];
}
