// A config file of each common client loads, or says what to write. `--status` contacts nothing.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BRIDGE, Scene } from "./support/scene.js";
import { DATA, NEEDS_DATA } from "./support/wire.js";

const sample = (name = "") => join(DATA, "../configs", name);
const VARIABLES = { NOTES_KEY: "notes-key-0123", ORDERS_KEY: "orders-key-0123", SITE: "north" };

// For each file: where its client keeps it, the kind of each backend, and every warning.
const DIALECTS = {
  "claude-code.mcp.json": [
    ".mcp.json",
    { notes: "process", orders: "http", stock: "http" },
    [/orders\.headersHelper.*write `headersCommand`/],
  ],
  "claude-desktop.json": ["claude_desktop_config.json", { notes: "process", orders: "process" }, []],
  "cline_mcp_settings.json": ["cline_mcp_settings.json", { notes: "process", orders: "http", stock: "http" }, []],
  "cursor.mcp.json": [".cursor/mcp.json", { notes: "process", orders: "http" }, []],
  "gemini.settings.json": [
    ".gemini/settings.json",
    { notes: "process", orders: "http", stock: "http", archive: "http" },
    [],
  ],
  "vscode.mcp.jsonc": [
    ".vscode/mcp.json",
    { notes: "process", orders: "invalid" },
    [/\$\{input:orders-key\}.*write \$\{env:NAME\}/],
  ],
  "windsurf.mcp_config.json": ["mcp_config.json", { notes: "invalid", orders: "http" }, [/notes\.key does not exist/]],
};

async function status(t, name, env) {
  const scene = new Scene(t);
  scene.write("project/.env", "FROM_FILE=1\n");
  const config = scene.write(`project/${DIALECTS[name][0]}`, readFileSync(sample(name), "utf8"));
  const run = await scene.run({ command: BRIDGE, args: ["--status", "--json", "--config", config], env });
  for (const secret of [VARIABLES.NOTES_KEY, VARIABLES.ORDERS_KEY]) assert.ok(!run.stdout.includes(secret));
  const { backends, warnings } = JSON.parse(run.stdout);
  return { kinds: Object.fromEntries(backends.map(({ name, kind }) => [name, kind])), warnings };
}

test("every sample config has a test", NEEDS_DATA, () => {
  assert.deepEqual(readdirSync(sample()).sort(), Object.keys(DIALECTS));
});

for (const [name, [, expectedKinds, expectedWarnings]] of Object.entries(DIALECTS)) {
  test(`${name} loads`, NEEDS_DATA, async (t) => {
    const { kinds, warnings } = await status(t, name, VARIABLES);
    assert.deepEqual(kinds, expectedKinds);
    assert.equal(warnings.length, expectedWarnings.length, warnings.join("\n"));
    for (const warning of expectedWarnings) assert.match(warnings.join("\n"), warning);
  });
}

for (const name of ["claude-code.mcp.json", "cline_mcp_settings.json", "gemini.settings.json"]) {
  test(`in ${name}, a variable that is not set fails its server alone`, NEEDS_DATA, async (t) => {
    const { kinds, warnings } = await status(t, name, { SITE: "north" });
    assert.deepEqual(kinds, { ...DIALECTS[name][1], notes: "invalid" });
    assert.match(warnings.join("\n"), /notes.*NOTES_KEY/);
  });
}
