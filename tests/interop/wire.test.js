// The schema check must be able to fail.
import assert from "node:assert/strict";
import { test } from "node:test";
import { checkTranscript, NEEDS_DATA, STATELESS, VERSION_KEY } from "./support/wire.js";

const said = (from, message) => ({ from, text: JSON.stringify({ jsonrpc: "2.0", ...message }) });
const reply = (result) => said("server", { id: 1, result });
const _meta = { [VERSION_KEY]: STATELESS, "io.modelcontextprotocol/clientCapabilities": {} };
const oldList = said("client", { id: 1, method: "tools/list" });
const newList = said("client", { id: 1, method: "tools/list", params: { _meta } });

test("the schema check counts good messages", NEEDS_DATA, () => {
  assert.equal(checkTranscript([oldList, reply({ tools: [] })], "server"), 1);
  assert.equal(checkTranscript([newList], "client"), 1);
});

for (const [fault, entries, complaint] of [
  ["a tool with no schema", [oldList, reply({ tools: [{ name: "a" }] })], /inputSchema/],
  ["a missing cache hint", [newList, reply({ resultType: "complete", tools: [] })], /ListToolsResult/],
  ["the other era's envelope", [oldList, reply({ resultType: "complete", tools: [] })], /resultType/],
  ["a second reply", [oldList, reply({ tools: [] }), reply({ tools: [] })], /no request is waiting/],
  ["a request to a stateless client", [newList, said("server", { id: 1, method: "roots/list" })], /no ServerRequest/],
  ["a line that is not JSON", [{ from: "server", text: "ready" }], /JSON/],
]) {
  test(`the schema check finds ${fault}`, NEEDS_DATA, () => {
    assert.throws(() => checkTranscript(entries, "server"), complaint);
  });
}
