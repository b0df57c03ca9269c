// Each feature of server-everything gives the official client the same answer through the bridge as directly.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { test } from "node:test";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { BRIDGE, call, newClient, Scene, textOf, until } from "./support/scene.js";

const DOCUMENT = "demo://resource/static/document/features.md";
const TEMPLATE = "demo://resource/dynamic/text/{resourceId}";

// A client, and the prefix that the server's names have for it.
class Side {
  client = newClient({ roots: { listChanged: true }, sampling: {}, elicitation: { form: {}, url: {} } });
  roots = [{ uri: "file:///first", name: "first" }];
  #received = [];

  constructor(prefix) {
    this.prefix = prefix;
    this.client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: this.roots }));
    this.client.setRequestHandler(CreateMessageRequestSchema, () => ({
      role: "assistant",
      model: "canned",
      content: { type: "text", text: "答案" },
    }));
    this.client.setRequestHandler(ElicitRequestSchema, ({ params }) =>
      params.mode === "url" ? { action: "accept" } : { action: "accept", content: { name: "Line 3", integer: 7 } },
    );
  }

  async connect(scene, transport) {
    // Heard at the transport: the SDK drops progress that it reads together with the reply.
    transport.onmessage = (message) => this.#received.push(message);
    await scene.connect(transport, this.client);
    return this;
  }

  // Returns a function that gives the parameters of each such message from now on.
  watch(method) {
    const start = this.#received.length;
    return () => this.#received.slice(start).flatMap((message) => (message.method === method ? [message.params] : []));
  }

  call(name, args) {
    return call(this.client, this.prefix + name, args);
  }

  unprefixed(items) {
    return items
      .filter(({ name }) => name.startsWith(this.prefix))
      .map((item) => ({ ...item, name: item.name.slice(this.prefix.length) }))
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  async asked(method, tool, args) {
    const questions = this.watch(method);
    const result = await this.call(tool, args);
    assert.equal(questions().length, 1);
    return [questions(), result];
  }
}

const byUri = (items) => items.toSorted((a, b) => (a.uri ?? a.uriTemplate).localeCompare(b.uri ?? b.uriTemplate));
const failure = (promise) =>
  promise.then(
    () => assert.fail("the request succeeded"),
    ({ code, message, data }) => ({ code, message, data }),
  );

const FEATURES = {
  ping: (side) => side.client.ping(),
  "tool list": async (side) => side.unprefixed((await side.client.listTools()).tools),
  text: (side) => side.call("echo", { message: 'line\n"太仓" \u2028 😀' }),
  numbers: (side) => side.call("get-sum", { a: 0.1, b: 1e21 }),
  image: (side) => side.call("get-tiny-image"),
  annotations: (side) => side.call("get-annotated-message", { messageType: "error", includeImage: true }),
  "structured content": (side) => side.call("get-structured-content", { location: "Chicago" }),
  "resource links": (side) => side.call("get-resource-links", { count: 4 }),
  "embedded resource": (side) => side.call("get-resource-reference", { resourceType: "Blob", resourceId: 2 }),
  "tool error": async (side) => {
    const result = await side.client.callTool({ name: `${side.prefix}get-sum`, arguments: { a: "one", b: 2 } });
    assert.ok(result.isError);
    return result;
  },
  progress: async (side) => {
    const progress = side.watch("notifications/progress");
    const result = await side.client.callTool({
      name: `${side.prefix}trigger-long-running-operation`,
      arguments: { duration: 0.3, steps: 3 },
      _meta: { progressToken: "mine" },
    });
    assert.equal(progress().length, 3);
    return [progress(), result];
  },
  sampling: (side) => side.asked("sampling/createMessage", "trigger-sampling-request", { prompt: "问题" }),
  "form elicitation": (side) => side.asked("elicitation/create", "trigger-elicitation-request"),
  "URL elicitation": (side) =>
    side.asked("elicitation/create", "trigger-url-elicitation", { url: "https://a.example/", elicitationId: "one" }),
  "the error that asks for URL elicitation": async (side) => {
    const error = await failure(
      side.call("trigger-url-elicitation", { url: "https://a.example/", elicitationId: "two", errorPath: true }),
    );
    assert.equal(error.code, -32042);
    for (const elicitation of error.data.elicitations) elicitation.elicitationId = "random";
    return error;
  },
  "roots and their changes": async (side) => {
    const before = await side.call("get-roots-list");
    assert.match(textOf(before), /file:\/\/\/first/);
    side.roots = [{ uri: "file:///second", name: "second" }];
    await side.client.sendRootsListChanged();
    await until("the new root", async () => textOf(await side.call("get-roots-list")).includes("file:///second"));
    return [before, await side.call("get-roots-list")];
  },
  "prompt list": async (side) => side.unprefixed((await side.client.listPrompts()).prompts),
  prompts: (side) =>
    Promise.all(
      Object.entries({
        "simple-prompt": undefined,
        "args-prompt": { city: "太仓" },
        "completable-prompt": { department: "Sales", name: "Eve" },
        "resource-prompt": { resourceType: "Text", resourceId: "3" },
      }).map(([name, args]) => side.client.getPrompt({ name: side.prefix + name, arguments: args })),
    ),
  "prompt error": (side) => failure(side.client.getPrompt({ name: `${side.prefix}args-prompt`, arguments: {} })),
  "prompt completion": (side) =>
    side.client.complete({
      ref: { type: "ref/prompt", name: `${side.prefix}completable-prompt` },
      argument: { name: "name", value: "" },
      context: { arguments: { department: "Sales" } },
    }),
  "template completion": (side) =>
    side.client.complete({
      ref: { type: "ref/resource", uri: TEMPLATE },
      argument: { name: "resourceId", value: "7" },
    }),
  "resource list": async (side) => byUri((await side.client.listResources()).resources),
  "template list": async (side) => byUri((await side.client.listResourceTemplates()).resourceTemplates),
  resources: (side) =>
    Promise.all(
      [DOCUMENT, "demo://resource/dynamic/text/5", "demo://resource/dynamic/blob/6"].map((uri) =>
        side.client.readResource({ uri }),
      ),
    ),
  "resource error": (side) => failure(side.client.readResource({ uri: "demo://resource/dynamic/text/none" })),
  "resource list change": async (side) => {
    const changes = side.watch("notifications/resources/list_changed");
    const link = await side.call("gzip-file-as-resource", { name: "made.gz", data: "data:text/plain,hello" });
    await until("the list change", () => changes().length);
    const { uri } = link.content[0];
    const listed = (await side.client.listResources()).resources.find((resource) => resource.uri === uri);
    assert.ok(listed);
    return [link, listed, await side.client.readResource({ uri })];
  },
  subscriptions: async (side) => {
    const updates = side.watch("notifications/resources/updated");
    const subscribed = await side.client.subscribeResource({ uri: DOCUMENT });
    await side.call("toggle-subscriber-updates");
    const update = await until("an update", () => updates()[0]);
    await side.call("toggle-subscriber-updates");
    return [subscribed, update, await side.client.unsubscribeResource({ uri: DOCUMENT })];
  },
  logging: async (side) => {
    const logs = side.watch("notifications/message");
    const set = await side.client.setLoggingLevel("error");
    await side.call("toggle-simulated-logging");
    const log = await until("a log message", () => logs().find(({ level }) => level === "emergency"));
    await side.call("toggle-simulated-logging");
    return [set, log.data.replace(/ - SessionId .*/, "")];
  },
};

const DIRECT = {
  stdio: (scene, server) => scene.stdio(server),
  streamableHttp: (_, { url }) => new StreamableHTTPClientTransport(new URL(url)),
  sse: (_, { url }) => new SSEClientTransport(new URL(url)),
};

// Leaves the catalog on the disk, so that the next bridge starts with its child asleep.
async function fillCache(scene, config) {
  const { client } = await new Side("all__").connect(scene, scene.stdio({ command: BRIDGE, args: [config] }));
  await Promise.all([client.listTools(), client.listPrompts(), client.listResources(), client.listResourceTemplates()]);
  await until("the cache", () => globSync(scene.path(".cache/mcp-multi-bridge/*")).length);
  await client.close();
}

for (const [transport, start] of [
  ["stdio", "first"],
  ["stdio", "second"],
  ["streamableHttp", "first"],
  ["sse", "first"],
]) {
  test(`server-everything over ${transport}, on the ${start} start`, async (t) => {
    const scene = new Scene(t);
    const direct = await new Side("").connect(scene, DIRECT[transport](scene, await scene.everything(transport)));
    const servers = { all: await scene.tapped("backend", await scene.everything(transport)) };
    const config = scene.config({ toolMode: "flat", servers });
    if (start === "second") await fillCache(scene, config);
    const bridged = await new Side("all__").connect(scene, await scene.bridgeTransport([config]));
    const toBackend = (method) => scene.sent("backend", "client").filter((message) => message.method === method);

    if (start === "second") {
      await t.test("lists while the child sleeps", async () => {
        assert.ok(bridged.client.getInstructions().includes(direct.client.getInstructions().trim()));
        assert.ok(bridged.unprefixed((await bridged.client.listTools()).tools).length);
        assert.equal(toBackend("initialize").length, 1);
      });
    }

    for (const [feature, use] of Object.entries(FEATURES)) {
      await t.test(feature, async () => {
        const expected = await use(direct);
        assert.deepEqual(await use(bridged), expected);
      });
    }

    await t.test("the log level and the end of a subscription reach the server", async () => {
      await until("the level", () => toBackend("logging/setLevel").some(({ params }) => params.level === "error"));
      await until("the end", () => toBackend("resources/unsubscribe").some(({ params }) => params.uri === DOCUMENT));
    });

    await t.test("instructions reach the describe tool", async () => {
      const described = textOf(await call(bridged.client, "describe_tool", { name: "all__echo" }));
      assert.ok(described.includes(direct.client.getInstructions()));
    });

    await t.test("a cancellation reaches the server under its own id, and spares the other call", async () => {
      const name = "all__trigger-long-running-operation";
      const abort = new AbortController();
      const other = call(bridged.client, name, { duration: 1, steps: 1 });
      const options = { signal: abort.signal, onprogress: () => abort.abort() };
      await assert.rejects(
        bridged.client.callTool({ name, arguments: { duration: 90, steps: 900 } }, undefined, options),
      );
      const heard = await until("the cancellation", () => toBackend("notifications/cancelled")[0]);
      const cancelled = toBackend("tools/call").find(({ params }) => params.arguments?.steps === 900);
      assert.equal(heard.params.requestId, cancelled.id);
      assert.match(textOf(await other), /completed/);
    });

    await scene.checkWire();
  });
}
