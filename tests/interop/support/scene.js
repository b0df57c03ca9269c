// One test's scratch folder, servers and clients. All of them end with the test.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { checkFolder, NEEDS_DATA, readTranscript } from "./wire.js";

export const BRIDGE = process.env.MCP_BRIDGE_BINARY ?? assert.fail("set MCP_BRIDGE_BINARY to the binary's path");
const PATIENCE_MS = 60_000;

export const local = (path) => join(import.meta.dirname, "..", path);
export const node = (...args) => ({ command: process.execPath, args });
export const npmProgram = (name) => local(`node_modules/@modelcontextprotocol/${name}/dist/index.js`);
export const preload = (name) => `--import=${local(`support/${name}.js`)}`;
export const textOf = (result) => result.content.map((block) => block.text ?? "").join("\n");
export const newClient = (capabilities = {}, options = {}) =>
  new Client({ name: "interop", version: "1" }, { capabilities, ...options });

export async function until(what, probe) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(25)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

// Calls a tool that must succeed.
export async function call(client, name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, `${name}: ${textOf(result)}`);
  return result;
}

export class Scene {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "interop-")));
  env = { PATH: process.env.PATH, HOME: this.folder };
  #clients = [];
  #servers = [];

  constructor(t) {
    this.t = t;
    t.after(async () => {
      await this.#closeClients();
      await this.stopServers();
      rmSync(this.folder, { recursive: true });
    });
  }

  path(name) {
    return join(this.folder, name);
  }

  write(name, content) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), typeof content === "string" ? content : JSON.stringify(content));
    return this.path(name);
  }

  // Writes a config whose time limits a loaded machine cannot reach.
  config(settings, name = "config.json") {
    return this.write(name, { startupWaitMs: PATIENCE_MS, listTimeoutMs: PATIENCE_MS, ...settings });
  }

  #spawn({ command, args, env }, stderr) {
    return spawn(command, args, { cwd: this.folder, env: { ...this.env, ...env }, stdio: ["ignore", "pipe", stderr] });
  }

  // Runs a program to its end.
  async run(program) {
    const child = this.#spawn(program, "pipe");
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { stdout, stderr, status };
  }

  start(program, stderr = "ignore") {
    const child = this.#spawn(program, stderr);
    this.#servers.push({ child, ended: once(child, "exit") });
    return child;
  }

  // Starts a server that prints its port, and returns its origin.
  async serve(program) {
    const child = this.start(program);
    let output = "";
    child.stdout.on("data", (chunk) => {
      output += chunk;
    });
    const [, port] = await until(`the port of ${program.args.join(" ")}`, () => /^port (\d+)\n/m.exec(output));
    return `http://127.0.0.1:${port}`;
  }

  async stopServers() {
    for (const { child, ended } of this.#servers.splice(0)) {
      child.kill("SIGKILL");
      await ended;
    }
  }

  // A config entry for server-everything over "stdio", "streamableHttp" or "sse".
  async everything(transport) {
    const program = node(preload("loopback"), preload("steady"), npmProgram("server-everything"), transport);
    if (transport === "stdio") return program;
    const origin = await this.serve(program);
    return transport === "sse" ? { type: "sse", url: `${origin}/sse` } : { url: `${origin}/mcp` };
  }

  // The same config entry, with a tap in front of the server.
  async tapped(name, server) {
    const tap = [local("support/tap.js"), this.path(`${name}.wire`)];
    if (server.command) return { ...server, ...node(...tap, server.command, ...server.args) };
    const { origin } = new URL(server.url);
    return { ...server, url: server.url.replace(origin, await this.serve(node(...tap, origin))) };
  }

  // The JSON-RPC messages that one side of a tap has sent.
  sent(name, side) {
    return readTranscript(this.path(`${name}.wire`))
      .filter(({ from }) => from === side)
      .map((entry) => JSON.parse(entry.text));
  }

  stdio(program) {
    const env = { ...this.env, ...program.env };
    return new StdioClientTransport({ ...program, cwd: this.folder, env, stderr: "ignore" });
  }

  async connect(transport, client = newClient()) {
    this.#clients.push(client);
    await client.connect(transport);
    return client;
  }

  async bridgeTransport(args, env) {
    return this.stdio(await this.tapped("client", { command: BRIDGE, args, env }));
  }

  async bridge(args, env) {
    return this.connect(await this.bridgeTransport(args, env));
  }

  async #closeClients() {
    await Promise.all(this.#clients.splice(0).map((client) => client.close()));
  }

  // Ends the conversations first, so that the bridge's last words are checked too.
  async checkWire() {
    await this.#closeClients();
    await this.t.test("what the bridge wrote is valid", NEEDS_DATA, (t) => t.diagnostic(checkFolder(this.folder)));
  }
}
