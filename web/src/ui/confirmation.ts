import { shallowRef } from "vue";
import { onAccountChange } from "@/api/session";

interface ConfirmOptions {
  title: string;
  text: string;
  /** The label of the confirm button. */
  action: string;
  danger?: boolean;
}

export const pendingConfirmation = shallowRef<
  ConfirmOptions & { resolve(isConfirmed: boolean): void }
>();

/** Opens a confirmation dialog. Resolves to true if the user confirms. */
export function requestConfirmation(options: ConfirmOptions): Promise<boolean> {
  return new Promise((resolve) => {
    function resolveConfirmation(isConfirmed: boolean) {
      pendingConfirmation.value = undefined;
      resolve(isConfirmed);
    }
    pendingConfirmation.value = { ...options, resolve: resolveConfirmation };
  });
}

onAccountChange(() => pendingConfirmation.value?.resolve(false));
