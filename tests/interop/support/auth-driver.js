// The "client" of the conformance suite's auth scenarios: a person logs in, and the bridge calls a tool.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Account } from "./auth.js";
import { BRIDGE, Scene } from "./scene.js";

const scenario = process.env.MCP_CONFORMANCE_SCENARIO.replace("auth/", "");
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const url = process.argv[2];

const client = { clientId: context.client_id, clientSecret: context.client_secret };
const OAUTH = {
  "basic-cimd": { clientMetadataUrl: "https://conformance-test.local/client-metadata.json" },
  "pre-registration": client,
  "client-credentials-basic": { ...client, grantType: "client_credentials" },
};

// The suite passes these however the client fails, so the reason is checked here.
const REFUSALS = {
  "resource-mismatch": /another resource/,
  "metadata-issuer-mismatch": /another issuer/,
  "iss-supported-missing": /as its issuer/,
  "iss-wrong-issuer": /as its issuer/,
  "iss-unexpected": /as its issuer/,
  "iss-normalized": /as its issuer/,
};

test(scenario, { timeout: 90_000 }, async (t) => {
  const scene = new Scene(t);
  const account = new Account(scene, { url, oauth: OAUTH[scenario] });
  const call = () => scene.run({ command: BRIDGE, args: ["--config", account.config, "call", "hosted__test-tool"] });
  const succeeds = ({ status, stdout, stderr }) => assert.equal(status, 0, `${stdout}${stderr}`);

  if (REFUSALS[scenario]) {
    assert.match((await account.logIn()).stderr, REFUSALS[scenario]);
    assert.equal((await account.run("token", "hosted")).status, 3);
    return;
  }
  if (scenario !== "client-credentials-basic") succeeds(await account.logIn());
  if (["scope-step-up", "scope-retry-limit", "authorization-server-migration"].includes(scenario)) {
    const { status, stdout, stderr } = await call();
    assert.notEqual(status, 0);
    succeeds(await account.obey(stdout + stderr));
  }
  if (scenario === "scope-retry-limit") assert.notEqual((await call()).status, 0);
  else succeeds(await call());
});
