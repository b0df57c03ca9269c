// What the parity tests share: the official client, on one side of the comparison or the other.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { BRIDGE, call, newClient, until } from "./scene.js";

const QUESTIONS = { roots: { listChanged: true }, sampling: {}, elicitation: { form: {}, url: {} } };

// A client, and the prefix that the server's names have for it.
export class Side {
  action = "accept";
  roots = [{ uri: "file:///first", name: "first" }];
  #received = [];

  constructor(prefix, capabilities, options) {
    this.prefix = prefix;
    this.client = newClient({ ...QUESTIONS, ...capabilities }, options);
    this.client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: this.roots }));
    this.#answer(CreateMessageRequestSchema, () => ({
      role: "assistant",
      model: "canned",
      content: { type: "text", text: "答案" },
    }));
    this.#answer(ElicitRequestSchema, ({ mode }) =>
      mode === "url" || this.action !== "accept"
        ? { action: this.action }
        : { action: "accept", content: { name: "Line 3", integer: 7, interpretation: "historical" } },
    );
  }

  // Answers at once, or through a task of the client's if the server asks for one.
  #answer(schema, answer) {
    this.client.setRequestHandler(schema, async ({ params }, { taskStore }) => {
      if (!params.task) return answer(params);
      const task = { ...(await taskStore.createTask(params.task)) };
      await taskStore.storeTaskResult(task.taskId, "completed", answer(params));
      return { task };
    });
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

export const failure = (promise) =>
  promise.then(
    () => assert.fail("the request succeeded"),
    ({ code, message, data }) => ({ code, message, data }),
  );

export const DIRECT = {
  stdio: (scene, server) => scene.stdio(server),
  streamableHttp: (_, { url }) => new StreamableHTTPClientTransport(new URL(url)),
  sse: (_, { url }) => new SSEClientTransport(new URL(url)),
};

// Leaves the catalog on the disk, so that the next bridge starts with its child asleep.
export async function fillCache(scene, config, side) {
  const { client } = await side.connect(scene, scene.stdio({ command: BRIDGE, args: [config] }));
  await Promise.all([client.listTools(), client.listPrompts(), client.listResources(), client.listResourceTemplates()]);
  await until("the cache", () => globSync(scene.path(".cache/mcp-multi-bridge/*")).length);
  await client.close();
}
