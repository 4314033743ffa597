// An OpenID provider on loopback. Its login page accepts any name, which becomes the subject.
// Arguments: the client's secret, and its redirect URI. It prints its issuer URL.
const { createServer } = require("node:http");
const { createRequire } = require("node:module");

const { default: Provider } = createRequire(`${process.cwd()}/`)("oidc-provider");
const [clientSecret, redirectUri] = process.argv.slice(2);

const server = createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [{ client_id: "pkb", client_secret: clientSecret, redirect_uris: [redirectUri] }],
    pkce: { required: () => true },
    claims: { profile: ["name", "student_number"], email: ["email", "email_verified"] },
    findAccount: (_, name) => ({
      accountId: name,
      claims: () => ({
        sub: name,
        name: "Test Student",
        student_number: name.replace(/^\D+/, ""),
        email: `${name}@example.edu`,
        email_verified: !name.startsWith("unverified"),
      }),
    }),
  });
  // The built-in pages would load a font from the internet.
  provider.use(async (context, next) => {
    await next();
    if (typeof context.body === "string") context.body = context.body.replace(/@import .*?\);/g, "");
  });
  server.on("request", provider.callback());
  console.log(issuer);
});
