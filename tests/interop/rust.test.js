// A server on the official Rust SDK, which .ci/interop builds from rust/, is restarted in mid-session.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, Scene, textOf } from "./support/scene.js";

const command = process.env.MCP_BRIDGE_RMCP_SERVER ?? assert.fail("set MCP_BRIDGE_RMCP_SERVER to the server's path");
const count = async (client) => textOf(await call(client, "rust__count"));

test("over stdio, the call that a crash cuts is not repeated, and the next starts it again", async (t) => {
  const scene = new Scene(t);
  const client = await scene.bridge([scene.config({ servers: { rust: { command } } })]);
  assert.deepEqual([await count(client), await count(client)], ["1", "2"]);
  assert.match(textOf(await client.callTool({ name: "rust__crash" })), /outcome is unknown/);
  assert.equal(await count(client), "1");
  await scene.checkWire();
});

test("over Streamable HTTP, the first call after a restart runs once, in a new session", async (t) => {
  const scene = new Scene(t);
  const origin = await scene.serve({ command, args: ["0"] });
  const client = await scene.bridge([scene.config({ servers: { rust: { url: `${origin}/mcp` } } })]);
  assert.deepEqual([await count(client), await count(client)], ["1", "2"]);
  await scene.stopServers();
  await scene.serve({ command, args: [new URL(origin).port] });
  assert.deepEqual([await count(client), await count(client)], ["1", "2"]);
  await scene.checkWire();
});
