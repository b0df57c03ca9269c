// The official client accepts the merged lists, whatever one backend lists.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BRIDGE, local, node, Scene } from "./support/scene.js";
import { DATA, NEEDS_DATA } from "./support/wire.js";

const SEEDS = Number(process.env.MCP_BRIDGE_TEST_SEEDS ?? 8);

// The client warns of each format that it does not know.
console.warn = () => {};

async function connect(t, makeServers) {
  const scene = new Scene(t);
  const config = scene.config({ toolMode: "flat", mcpServers: makeServers(scene) });
  return scene.connect(scene.stdio({ command: BRIDGE, args: [config] }));
}

const fixture = (scene, tools) => ({ fixture: scene.write("fixture.json", { tools }) });

// How many of these schemas are listed, and so have compiled.
async function countKept(t, schemas) {
  const tools = schemas.map((outputSchema, at) => ({ name: `t${at}`, outputSchema }));
  const client = await connect(t, (scene) => ({ m: fixture(scene, tools) }));
  return (await client.listTools()).tools.filter((tool) => tool.name.startsWith("m__") && tool.outputSchema).length;
}

for (let seed = 1; seed <= SEEDS; seed++) {
  test(`the lists of seed ${seed} are accepted`, async (t) => {
    const client = await connect(t, (scene) => ({
      odd: node(local("support/odd-server.js"), String(seed)),
      fine: fixture(scene, [{ name: "act" }]),
    }));
    const { tools } = await client.listTools();
    assert.ok(tools.some((tool) => tool.name === "fine__act"));
    assert.ok(tools.filter((tool) => tool.outputSchema).length >= 5, "sound output schemas stay");
    for (const tool of tools) {
      for (const name of Object.keys(tool.inputSchema.properties ?? {})) assert.match(name, /^[\w.-]{1,64}$/);
    }
    const { prompts } = await client.listPrompts();
    const { resources } = await client.listResources();
    const { resourceTemplates } = await client.listResourceTemplates();
    for (const items of [tools, prompts, resources, resourceTemplates]) assert.ok(items.length >= 50, items.length);
  });
}

test("the largest output schemas that stay still compile", async (t) => {
  const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));
  const members = (count, make) => Object.fromEntries(many(count, (at) => [`k${at}`, make(at)]));
  const link = (at) => ({ items: { $ref: `#/$defs/k${at}` } });
  const shapes = (width, length) => [
    { oneOf: many(width, (at) => ({ const: at })) },
    { anyOf: many(width, (at) => ({ const: at })) },
    { not: { properties: members(width, () => ({ type: "string" })) } },
    { ...link(0), $defs: members(length, (at) => link((at + 1) % length)) },
  ];
  const schemas = (...size) => shapes(...size).map((shape) => ({ type: "object", ...shape }));
  assert.equal(await countKept(t, schemas(998, 73)), 4);
  assert.equal(await countKept(t, schemas(20_000, 200)), 0);
});

test("real tools keep their output schemas", NEEDS_DATA, async (t) => {
  const files = readdirSync(DATA, { recursive: true }).filter((file) => /catalog\/.*\.json$/.test(file));
  const tools = files.flatMap((file) => JSON.parse(readFileSync(join(DATA, file))).tools);
  const schemas = tools.map((tool) => tool.outputSchema).filter(Boolean);
  t.diagnostic(`${schemas.length} output schemas`);
  assert.ok(schemas.length > 0);
  assert.equal(await countKept(t, schemas), schemas.length);
});
