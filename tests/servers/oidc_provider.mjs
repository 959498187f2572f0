// Runs oidc-provider on loopback. Arguments: the package's entry, and a JSON object of settings.
const [entry, given] = process.argv.slice(2);
const { default: Provider } = await import(entry);
const { port, keys, clients, people, groupsScope } = JSON.parse(given);

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients,
  jwks: { keys },
  cookies: { keys: ["for tests"] },
  claims: { email: ["email", "email_verified"], [groupsScope]: ["groups"] },
  scopes: ["openid", "offline_access", "mcp"],
  conformIdTokenClaims: false,
  pkce: { required: () => true },
  features: {
    registration: { enabled: true },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: (_context, audience) => ({ audience, scope: "mcp", accessTokenFormat: "jwt" }),
    },
  },
  findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
  extraTokenClaims: (_context, token) => people[token.accountId],
});
provider.listen(port, "127.0.0.1", () => console.log("ready"));
