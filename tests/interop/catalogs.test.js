// Real tool catalogs, served as fixtures to the official client.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { Scene } from "./support/scene.js";
import { DATA, NEEDS_DATA } from "./support/wire.js";

function fixtures(...sets) {
  return sets.flatMap((set) =>
    readdirSync(join(DATA, set, "catalog")).map((file) => ({
      name: `${sets.length > 1 ? `${set}-` : ""}${basename(file, ".json")}`,
      fixture: join(DATA, set, "catalog", file),
    })),
  );
}

async function list(t, settings) {
  const scene = new Scene(t);
  const client = await scene.bridge([scene.config(settings)]);
  const { tools } = await client.listTools();
  await scene.checkWire();
  const { result } = scene.sent("client", "server").find((message) => message.result?.tools);
  const bytes = Buffer.byteLength(JSON.stringify(result));
  t.diagnostic(`${tools.length} tools in ${bytes} bytes`);
  return { names: tools.map((tool) => tool.name), bytes };
}

test("the client accepts a flat list of 1,199 real tools", NEEDS_DATA, async (t) => {
  const servers = fixtures("popular", "livemcp", "more");
  assert.equal(servers.flatMap(({ fixture }) => JSON.parse(readFileSync(fixture)).tools).length, 1199);
  const { names } = await list(t, { toolMode: "flat", servers });
  // One of them is only for its server's app.
  assert.equal(names.length, 1 + 1198);
  assert.equal(new Set(names).size, names.length);
  for (const name of names) assert.match(name, /^[A-Za-z0-9_-]{1,64}$/);
});

test("layered, the same tools are listed in under 4 KB", NEEDS_DATA, async (t) => {
  const { names, bytes } = await list(t, {
    servers: fixtures("popular", "livemcp", "more"),
    toolMode: "layered",
    // It runs only as a task, and so would be listed.
    hideTools: ["*__simulate-research-query"],
  });
  assert.deepEqual(names.sort(), ["bridge_status", "call_read_tool", "call_tool", "describe_tool", "search_tools"]);
  assert.ok(bytes < 4000, `${bytes} bytes`);
});

test("core tools alone list at least 99% fewer bytes than a flat list", NEEDS_DATA, async (t) => {
  const servers = fixtures("popular");
  const flat = await list(t, { toolMode: "flat", servers });
  const core = await list(t, { servers, exposeTools: [] });
  assert.equal(flat.names.length, 1 + 334);
  assert.ok(core.names.includes("discover_tools_by_words"), core.names.join());
  assert.ok(core.bytes <= flat.bytes / 100, `${core.bytes} of ${flat.bytes} bytes`);
});
