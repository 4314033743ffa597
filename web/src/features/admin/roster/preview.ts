import type { Schemas } from "@/api/client";

/** The admin's choices, which replace the server's detection. */
export interface Overrides {
  sheet?: string;
  usernameColumn?: number;
  nameColumn?: number;
}

export const isImportable = ({ status }: Schemas["RosterEntry"]) =>
  ["new", "pending", "active"].includes(status);
