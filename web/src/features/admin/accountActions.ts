/** The admin's actions on one or several learners. */

import { api, unwrapData, type Schemas } from "@/api/client";
import { useAction, type Resource } from "@/api/requests";
import { requestConfirmation } from "@/ui/confirmation";
import { t } from "./messages";
import { t as rosterMessages } from "./roster/messages";

export type Account = Schemas["Profile"];

const MAX_CONCURRENT_REQUESTS = 4;

const buildParams = ({ id }: Account) => ({ params: { path: { account_id: id } } });

const describeAccounts = (accounts: Account[]) =>
  (accounts.length === 1 && accounts[0]?.username) || t.selectedAccounts(accounts.length);

/** Stops at the first batch that has a failure. */
async function mapInBatches<T>(accounts: Account[], send: (account: Account) => Promise<T>) {
  const results: T[] = [];
  for (let index = 0; index < accounts.length; index += MAX_CONCURRENT_REQUESTS) {
    const batch = accounts.slice(index, index + MAX_CONCURRENT_REQUESTS);
    results.push(...(await Promise.all(batch.map(send))));
  }
  return results;
}

export function useAccountActions(
  listing: Resource<unknown>,
  showLinks: (links: Schemas["ActivationLink"][]) => void,
) {
  const setDisabled = useAction(async (accounts: Account[], disabled: boolean) => {
    const title = t.disableTitle(describeAccounts(accounts));
    const confirmation = { title, text: t.disableText, action: t.disable, danger: true };
    if (disabled && !(await requestConfirmation(confirmation))) return;
    await mapInBatches(accounts, (account) =>
      api.PATCH("/api/v1/accounts/{account_id}", { ...buildParams(account), body: { disabled } }),
    ).finally(listing.reload);
  });

  const remove = useAction(async (accounts: Account[]) => {
    const title = t.deleteTitle(describeAccounts(accounts));
    const listings = await mapInBatches(accounts, (account) =>
      unwrapData(api.GET("/api/v1/accounts/{account_id}/collections", buildParams(account))),
    );
    const owned = listings.flatMap(({ items }) => items);
    const text = owned.length
      ? t.deleteText + rosterMessages.erasedCollections(owned)
      : t.deleteText;
    const confirmation = { title, text, action: t.delete, danger: true };
    if (!(await requestConfirmation(confirmation))) return;
    await mapInBatches(accounts, (account) =>
      api.DELETE("/api/v1/accounts/{account_id}", buildParams(account)),
    ).finally(listing.reload);
  });

  const createLinks = useAction(async (accounts: Account[]) => {
    const title = t.newLinksTitle(describeAccounts(accounts));
    if (!(await requestConfirmation({ title, text: t.newLinksText, action: t.create }))) return;
    const body = { accountIds: accounts.map(({ id }) => id) };
    const params = { query: { qrCodes: true } };
    showLinks((await unwrapData(api.POST("/api/v1/activation-links", { params, body }))).items);
  });

  return { setDisabled, remove, createLinks };
}
