/** The server's URL, including any reverse proxy's path prefix. It ends in "/". */
export const baseUrl = new URL(location.origin + location.pathname.replace(/(app|admin)\/?$/, ""));
