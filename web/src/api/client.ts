import createClient from "openapi-fetch";
import { baseUrl } from "./baseUrl";
import { ApiError, createAbortError } from "./errors";
import type { components, paths } from "./schema";
import { session, sessionExpired } from "./session";

export type Schemas = components["schemas"];

/** Throws unless `status` is a success and `token` still belongs to the current session. */
export function validateResponse(
  token: string | undefined,
  status: number,
  errorBody: unknown,
): void {
  if (token !== session.value?.token) throw createAbortError();
  if (status === 401 && token) {
    sessionExpired.value = true;
    session.value = null;
    throw createAbortError();
  }
  if (status === 0 || status >= 400) throw new ApiError(status, errorBody);
}

export async function sendRequest(request: Request): Promise<Response> {
  const token = session.value?.token;
  if (token) request.headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(request).catch(() => Response.error());
  const errorBody = response.ok
    ? null
    : await response
        .clone()
        .json()
        .catch(() => null);
  request.signal.throwIfAborted();
  validateResponse(token, response.status, errorBody);
  return response;
}

/** The API client. It throws an `ApiError` for every failed request. */
export const api = createClient<paths>({ baseUrl: baseUrl.href, fetch: sendRequest });

/** Returns the response body of `request`. */
export async function unwrapBody<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T;
}

/** Returns the `data` field of an `/api/v1` response envelope. */
export async function unwrapData<T>(request: Promise<{ data?: { data: T } }>): Promise<T> {
  return (await unwrapBody(request)).data;
}
