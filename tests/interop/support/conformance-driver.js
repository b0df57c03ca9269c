// The "client" that the conformance suite starts: it has the bridge do a scenario's requests to the URL it is given.
// It speaks raw JSON-RPC, because the TypeScript SDK's client does not know 2026-07-28.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Scene, textOf } from "./scene.js";
import { STATELESS, VERSION_KEY } from "./wire.js";

const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context, DRIVER_VERSION: version } = process.env;
const clientInfo = { name: "driver", version: "1" };
const capabilities = { roots: {}, sampling: {}, elicitation: {} };

// Accepts a form as a user does who changes nothing.
function accept({ requestedSchema }) {
  const fields = Object.entries(requestedSchema.properties);
  return {
    action: "accept",
    content: Object.fromEntries(fields.map(([name, field]) => [name, field.default ?? true])),
  };
}

class Driver {
  #waiting = new Map();
  #lastId = 0;

  constructor(transport) {
    this.send = (message) => transport.send({ jsonrpc: "2.0", ...message });
    transport.onmessage = (message) => {
      if (message.method === "elicitation/create") this.send({ id: message.id, result: accept(message.params) });
      else if (!message.method) this.#waiting.get(message.id)(message);
    };
  }

  async open() {
    if (version === STATELESS) return this.request("server/discover");
    await this.request("initialize", { protocolVersion: version, capabilities, clientInfo });
    await this.send({ method: "notifications/initialized" });
  }

  async request(method, params = {}) {
    const _meta = {
      [VERSION_KEY]: version,
      "io.modelcontextprotocol/clientInfo": clientInfo,
      "io.modelcontextprotocol/clientCapabilities": capabilities,
    };
    const id = ++this.#lastId;
    const reply = new Promise((resolve) => this.#waiting.set(id, resolve));
    await this.send({ id, method, params: version === STATELESS ? { ...params, _meta } : params });
    const { result, error } = await reply;
    assert.ifError(error);
    return result;
  }

  // `meanwhile` runs between a request for input and its answer.
  async call(tool, args = {}, meanwhile = () => {}) {
    const params = { name: `suite__${tool}`, arguments: args };
    let result = await this.request("tools/call", params);
    if (result.resultType === "input_required") {
      await meanwhile();
      const answers = Object.entries(result.inputRequests).map(([key, request]) => [key, accept(request.params)]);
      const { requestState } = result;
      result = await this.request("tools/call", {
        ...params,
        inputResponses: Object.fromEntries(answers),
        requestState,
      });
    }
    assert.ok(!result.isError, textOf(result));
    return textOf(result);
  }
}

// What each scenario wants after the tools are listed.
const STEPS = {
  tools_call: async (driver) => assert.match(await driver.call("add_numbers", { a: 2, b: 3 }), /is 5/),
  "elicitation-sep1034-client-defaults": (driver) => driver.call("test_client_elicitation_defaults"),
  "sse-retry": async (driver) => assert.match(await driver.call("test_reconnection"), /completed successfully/),
  "sep-2322-client-request-state": async (driver) => {
    const unrelated = () => driver.call("test_mrtr_unrelated");
    assert.equal(await driver.call("test_mrtr_echo_state", {}, unrelated), "echo-state-ok");
    assert.equal(await driver.call("test_mrtr_no_state"), "no-state-ok");
    assert.equal(await driver.call("test_mrtr_no_result_type"), "no-result-type-test-ok");
    await unrelated();
  },
  "http-standard-headers": async (driver) => {
    await driver.call("test_headers");
    const { resources } = await driver.request("resources/list");
    await driver.request("resources/read", { uri: resources[0].uri });
    const { prompts } = await driver.request("prompts/list");
    await driver.request("prompts/get", { name: prompts[0].name });
  },
  "http-custom-headers": async (driver) => {
    for (const { name, arguments: args } of JSON.parse(context).toolCalls) await driver.call(name, args);
  },
  "http-invalid-tool-headers": async (driver, tools) => {
    assert.deepEqual(
      tools.map(({ name }) => name).filter((name) => name.startsWith("suite__")),
      ["suite__valid_tool"],
    );
    await driver.call("valid_tool", { region: "north" });
    await assert.rejects(driver.call("invalid_empty_header", { value: "x" }));
  },
  "json-schema-2020-12-preservation": async (driver) => {
    const described = await driver.request("tools/call", {
      name: "describe_tool",
      arguments: { name: "suite__json_schema_2020_12_tool" },
    });
    await driver.call("json_schema_echo", { schema: JSON.parse(textOf(described)).inputSchema });
  },
};

// Ends before the suite would kill it, so that it stops its own processes.
test(scenario, { timeout: 90_000 }, async (t) => {
  const scene = new Scene(t);
  const suite = await scene.tapped("backend", { url: process.argv[2].replace("localhost", "127.0.0.1") });
  const transport = await scene.bridgeTransport([scene.config({ toolMode: "flat", servers: { suite } })]);
  const driver = new Driver(transport);
  await scene.connect(transport, { connect: () => transport.start(), close: () => transport.close() });
  await driver.open();
  const { tools } = await driver.request("tools/list");
  await STEPS[scenario]?.(driver, tools);
  await scene.checkWire();
});
