import { defineMessages } from "@/ui/i18n";
import { translateMessage, type ServerMessage } from "./translation";

const t = defineMessages({
  en: {
    unreachable: "The server cannot be reached. Check your connection.",
    tooLarge: "This is more than the server, or a proxy before it, takes at once.",
    failed: (status: number) => `The server could not answer (${status}). Try again in a moment.`,
  },
  zh: {
    unreachable: "无法连接服务器，请检查网络。",
    tooLarge: "内容超出了服务器或其代理单次可接收的大小。",
    failed: (status) => `服务器暂时无法响应（${status}），请稍后再试。`,
  },
});

type ErrorBody = ServerMessage & { detail?: string; msg?: string; errorCode?: string };

export class ApiError extends Error {
  /** `status` is 0 for a network error. A reverse proxy's error response has no `errorBody`. */
  constructor(
    readonly status: number,
    errorBody: unknown,
  ) {
    const { detail, msg, error_code, errorCode, params } = (errorBody ?? {}) as ErrorBody;
    const fallbackText =
      status === 0 ? t.unreachable : status === 413 ? t.tooLarge : t.failed(status);
    const text = detail ?? msg ?? fallbackText;
    super(translateMessage({ error_code: error_code ?? errorCode, params, text }));
  }
}

/** Creates the error that is thrown instead of returning an obsolete response. */
export const createAbortError = () =>
  new DOMException("The response was discarded because the session changed.", "AbortError");

export const isAbortError = (error: unknown) =>
  error instanceof Error && error.name === "AbortError";

export const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof ApiError && statuses.includes(error.status);
