import { uiMessages } from "./messages";
import { showToast } from "./toasts";

/**
 * Copies `text`, also over plain HTTP, where `navigator.clipboard` is undefined. Must be called
 * from a click handler.
 */
export async function copyToClipboard(text: string): Promise<void> {
  const isCopied = isSecureContext
    ? await navigator.clipboard.writeText(text).then(
        () => true,
        () => false,
      )
    : copyWithExecCommand(text);
  showToast(isCopied ? uiMessages.copied : uiMessages.copyFailed, isCopied ? "success" : "danger");
}

function copyWithExecCommand(text: string): boolean {
  const activeElement = document.activeElement as HTMLElement;
  const textarea = Object.assign(document.createElement("textarea"), {
    value: text,
    readOnly: true,
    className: "visually-hidden",
  });
  // A dialog traps focus, so the textarea must be inside it.
  (activeElement.closest("[role=dialog]") ?? document.body).append(textarea);
  textarea.focus({ preventScroll: true });
  textarea.select();
  const isCopied = document.execCommand("copy");
  activeElement.focus({ preventScroll: true });
  textarea.remove();
  return isCopied;
}
