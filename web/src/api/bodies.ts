/** Parts of request bodies that several features send. */

/** Returns request options that send `file` as the body, which the API's types declare a string. */
export const buildFileBody = (file: Blob | undefined) => ({
  body: "",
  bodySerializer: () => file,
  headers: { "Content-Type": "application/octet-stream" },
});

/** Returns an idempotency key. `crypto.randomUUID` needs HTTPS. */
export const createRequestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
