// Each feature of server-everything gives the official client the same answer through the bridge as directly.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, Scene, textOf, until } from "./support/scene.js";
import { DIRECT, failure, fillCache, Side } from "./support/side.js";

const DOCUMENT = "demo://resource/static/document/features.md";
const TEMPLATE = "demo://resource/dynamic/text/{resourceId}";

const byUri = (items) => items.toSorted((a, b) => (a.uri ?? a.uriTemplate).localeCompare(b.uri ?? b.uriTemplate));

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
  "elicitation that is turned down": async (side) => {
    const outcomes = [];
    for (const action of ["decline", "cancel"]) {
      side.action = action;
      outcomes.push(await side.call("trigger-elicitation-request"));
      assert.ok(textOf(outcomes.at(-1)).includes(`User ${action}`));
    }
    side.action = "accept";
    return outcomes;
  },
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
    if (start === "second") await fillCache(scene, config, new Side("all__"));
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
