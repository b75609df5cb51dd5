// Takes a request from its draft to its end, with a client that Hey API generated.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { approveRequest, createRequest, getRequest, listDenials } from "./generated";
import { createClient } from "./generated/client";

function signedIn(variable: string) {
  const client = createClient({ baseUrl: process.env.API, auth: process.env[variable] });
  return { client, throwOnError: true } as const;
}

async function main(): Promise<void> {
  const [author, admin] = [signedIn("AUTHOR_TOKEN"), signedIn("ADMIN_TOKEN")];
  const { data: request } = await createRequest({
    ...author,
    body: {
      kind: "namespace",
      tenant: "search",
      cluster: "main",
      namespace: process.env.NAMESPACE,
      profile: "small",
      reason: "From TypeScript",
    },
  });
  const path = { id: request.id };
  let { data: latest } = await approveRequest({ ...admin, path, body: { digest: request.digest } });
  for (let tries = 0; latest.state !== "applied"; tries++) {
    assert(tries < 300, `request ${request.id} was not applied`);
    await sleep(100);
    latest = (await getRequest({ ...author, path })).data;
  }
  const { cause } = (await listDenials(author)).data.items[0];
  // Only a kind that has such a field lets it be read.
  assert(latest.kind === "namespace" && cause.kind === "rbac");
  console.log(latest.reason, latest.profile, cause.verb);
}

void main();
