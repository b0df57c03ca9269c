// The official conformance suite's client scenarios, with the bridge as the HTTP client.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { BRIDGE, local, node, npmProgram, preload, Scene } from "./support/scene.js";
import { DATA, STATELESS } from "./support/wire.js";

const suite = (...args) => node(preload("loopback"), npmProgram("conformance"), ...args);

async function runScenario(t, scenario, serverVersion, clientVersion) {
  const scene = new Scene(t);
  const command = `node ${local(`support/${scenario.startsWith("auth/") ? "auth" : "conformance"}-driver.js`)}`;
  const options = { command, scenario, timeout: 120_000, "output-dir": scene.folder };
  if (serverVersion !== "extension") options["spec-version"] = serverVersion;
  const run = await scene.run({
    ...suite("client", ...Object.entries(options).map(([name, value]) => `--${name}=${value}`)),
    env: { DRIVER_VERSION: clientVersion, MCP_BRIDGE_BINARY: BRIDGE, MCP_BRIDGE_TEST_DATA: DATA },
  });
  const output = (name) => readFileSync(globSync(scene.path(`**/${name}`))[0], "utf8");
  // Some scenarios pass whatever the driver's exit status is.
  assert.match(output("stdout.txt"), /^# fail 0$/m, output("stdout.txt"));
  const checks = JSON.parse(output("checks.json"));
  assert.deepEqual(
    checks.filter(({ status }) => status === "FAILURE" || status === "WARNING"),
    [],
  );
  const passed = checks.filter(({ status }) => status === "SUCCESS").length;
  assert.ok(passed > 0);
  assert.equal(run.status, 0, run.stderr);
  t.diagnostic(`${passed} checks passed`);
}

test("conformance", async (t) => {
  const { stdout } = await new Scene(t).run(suite("list", "--client"));
  const scenarios = [...stdout.matchAll(/- (\S+) \[(.*)\]/g)].filter(
    ([, name, versions]) => versions !== "extension" || name === "auth/client-credentials-basic",
  );
  assert.equal(scenarios.length, 39);
  for (const [, scenario, versions] of scenarios) {
    for (const version of versions.split(",")) {
      await t.test(`${scenario} at ${version}`, (t) => runScenario(t, scenario, version, version));
    }
  }
  // Here the bridge answers `input_required` itself, by asking the client.
  await t.test("sep-2322-client-request-state for an older client", (t) =>
    runScenario(t, "sep-2322-client-request-state", STATELESS, "2025-11-25"),
  );
});
