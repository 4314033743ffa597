/** Single sign-on. The tab keeps the flow, so no other browser can finish or inject one. */

import { baseUrl } from "@/api/baseUrl";
import { api, unwrapData, type Schemas } from "@/api/client";

export type Provider = Schemas["SignOnStart"]["provider"];

const STORAGE_KEY = `pkb:${baseUrl.pathname}:signOn`;

export async function startSignOn(provider: Provider, activationToken?: string): Promise<void> {
  const body = { provider, activationToken };
  const { url, flow } = await unwrapData(api.POST("/api/v1/sso/start", { body }));
  const returnUrl = activationToken ? undefined : location.href;
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ flow, returnUrl }));
  location.assign(url);
}

/** Returns the new session, and the URL at which the sign-on was started. */
export async function finishSignOn(parameters: Record<string, string>) {
  const stored: { flow?: string; returnUrl?: string } = JSON.parse(
    sessionStorage.getItem(STORAGE_KEY) ?? "{}",
  );
  sessionStorage.removeItem(STORAGE_KEY);
  const body = { flow: stored.flow ?? "", parameters };
  const newSession = await unwrapData(api.POST("/api/v1/sso/finish", { body }));
  return { newSession, returnUrl: stored.returnUrl };
}
