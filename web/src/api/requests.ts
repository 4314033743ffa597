/** Component-scoped requests. A response that arrives after the unmount is discarded. */

import { onScopeDispose, shallowReactive, watch, type WatchSource } from "vue";
import { showToast } from "@/ui/toasts";
import { hasStatus, isAbortError } from "./errors";

export interface Resource<T> {
  /** The last response. It is retained during a reload. */
  data: T | undefined;
  error: Error | undefined;
  loading: boolean;
  /** Resolves once a response has arrived, also if a later reload supersedes this one. */
  reload(): Promise<void>;
}

interface ResourceOptions<T> {
  /** A change of any of these sources triggers a reload. */
  watch?: WatchSource | WatchSource[];
  /** Returns the delay in milliseconds until the next poll, or false to stop polling. */
  poll?: (data: T) => number | false;
}

const RETRY_DELAY_MS = 2000;

/** Calls `fetcher` immediately. Only the latest response is used; transient errors are retried. */
export function useResource<T>(
  fetcher: (signal: AbortSignal) => Promise<T>,
  options: ResourceOptions<T> = {},
): Resource<T> {
  const resource = shallowReactive<Resource<T>>({
    data: undefined,
    error: undefined,
    loading: false,
    reload,
  });
  let controller: AbortController | undefined;
  let latestRequest: Promise<void> | undefined;
  let timer: number | undefined;
  let isDisposed = false;

  function cancelRequest() {
    controller?.abort();
    clearTimeout(timer);
  }

  function schedulePoll(delayMs: number | false | undefined) {
    if (delayMs)
      timer = setTimeout(() => (document.hidden ? schedulePoll(delayMs) : reload()), delayMs);
  }

  async function reload() {
    let request = (latestRequest = sendRequest());
    await request;
    while (request !== latestRequest) await (request = latestRequest);
  }

  async function sendRequest() {
    cancelRequest();
    if (isDisposed) return;
    const { signal } = (controller = new AbortController());
    resource.loading = true;
    try {
      const data = await fetcher(signal);
      if (signal.aborted) return;
      Object.assign(resource, { data, error: undefined, loading: false });
      schedulePoll(options.poll?.(data));
    } catch (error) {
      if (signal.aborted || isAbortError(error)) return;
      Object.assign(resource, { error, loading: false });
      const isPermanent = hasStatus(error, 400, 403, 404, 422);
      schedulePoll(
        (options.poll ? !isPermanent : hasStatus(error, 0, 502, 503, 504)) && RETRY_DELAY_MS,
      );
    }
  }

  watch([options.watch ?? []].flat(), reload, { immediate: true });
  onScopeDispose(() => {
    isDisposed = true;
    cancelRequest();
  });
  return resource;
}

export interface Action<A extends unknown[]> {
  busy: boolean;
  error: Error | undefined;
  run(...args: A): Promise<void>;
}

interface ActionOptions<T> {
  /** Called after a success, unless the component was unmounted. */
  onSuccess?: (result: T) => unknown;
  /** If true, the component renders `error` itself. Otherwise an error is shown as a toast. */
  inlineError?: boolean;
}

/** Wraps the user-initiated mutation `execute` with `busy` and `error` state. */
export function useAction<A extends unknown[], T>(
  execute: (...args: A) => Promise<T>,
  { onSuccess, inlineError }: ActionOptions<T> = {},
): Action<A> {
  const action = shallowReactive<Action<A>>({ busy: false, error: undefined, run });
  let isDisposed = false;

  async function run(...args: A) {
    Object.assign(action, { busy: true, error: undefined });
    try {
      const result = await execute(...args);
      if (!isDisposed) await onSuccess?.(result);
    } catch (error) {
      if (isDisposed || isAbortError(error)) return;
      action.error = error as Error;
      if (!inlineError) showToast(action.error.message, "danger");
    } finally {
      action.busy = false;
    }
  }

  onScopeDispose(() => (isDisposed = true));
  return action;
}
