// An OpenID Connect provider on loopback. Its settings and people come from the two JSON files that it is given.
import { readFileSync } from "node:fs";
import Provider from "oidc-provider";

const read = (/** @type {string} */ path) => JSON.parse(readFileSync(path, "utf8"));
const [port, settings, people] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  ...read(settings),
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ ...read(people)[sub], sub }) }),
});
// Its built-in pages would load a font from another host.
provider.use((context, next) => {
  context.set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'");
  return next();
});
provider.listen(Number(port), "127.0.0.1");
