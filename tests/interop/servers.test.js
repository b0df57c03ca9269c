// The official client uses real servers through the bridge, in both tool modes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { call, node, npmProgram, Scene, textOf } from "./support/scene.js";

const CORE_TOOLS = ["bridge_status", "call_read_tool", "call_tool", "describe_tool", "search_tools"];

for (const toolMode of ["flat", "layered"]) {
  test(`four real servers, ${toolMode}`, async (t) => {
    const scene = new Scene(t);
    scene.write("files/hello.txt", "你好, world");
    const memoryFile = scene.path("memory.jsonl");
    const entries = {
      local: await scene.everything("stdio"),
      remote: await scene.everything("streamableHttp"),
      files: node(npmProgram("server-filesystem"), scene.path("files")),
      memory: { ...node(npmProgram("server-memory")), env: { MEMORY_FILE_PATH: memoryFile } },
    };
    const servers = {};
    for (const [name, entry] of Object.entries(entries)) servers[name] = await scene.tapped(name, entry);
    const client = await scene.bridge([scene.config({ toolMode, servers })], { UNRELATED_SECRET: "not for children" });

    const use = (name, args) =>
      toolMode === "flat" ? call(client, name, args) : call(client, "call_tool", { name, arguments: args });
    const offered = (server) => scene.sent(server, "server").findLast((message) => message.result?.tools).result.tools;

    await t.test("lists", async () => {
      const { tools } = await client.listTools();
      const all = Object.keys(servers).flatMap((server) => offered(server).map((tool) => `${server}__${tool.name}`));
      const onlyAsTasks = all.filter((name) => name.endsWith("__simulate-research-query"));
      const expected = toolMode === "flat" ? ["bridge_status", ...all] : [...CORE_TOOLS, ...onlyAsTasks];
      assert.deepEqual(tools.map((tool) => tool.name).sort(), expected.sort());
    });

    await t.test("searches", async () => {
      for (const [search, first] of [
        [{ query: "create a directory" }, "files__create_directory"],
        [{ query: "delete relations" }, "memory__delete_relations"],
        [{ query: "sum of two numbers", system: "remote" }, "remote__get-sum"],
      ]) {
        assert.equal(JSON.parse(textOf(await call(client, "search_tools", search))).tools[0].name, first);
      }
    });

    await t.test("describes every tool as its server does", async () => {
      for (const server of Object.keys(servers)) {
        for (const tool of offered(server)) {
          const name = `${server}__${tool.name}`;
          const { content } = await call(client, "describe_tool", { name });
          assert.deepEqual(JSON.parse(content[0].text), { ...tool, name });
        }
      }
    });

    await t.test("calls over stdio and over HTTP", async () => {
      assert.equal(textOf(await use("local__echo", { message: "太仓" })), "Echo: 太仓");
      assert.equal(textOf(await use("remote__get-sum", { a: 2, b: 3 })), "The sum of 2 and 3 is 5.");
    });

    await t.test("reads and writes files", async () => {
      assert.equal(textOf(await use("files__read_text_file", { path: scene.path("files/hello.txt") })), "你好, world");
      const content = "one line\n".repeat(100_000);
      await use("files__write_file", { path: scene.path("files/large.txt"), content });
      assert.equal(readFileSync(scene.path("files/large.txt"), "utf8"), content);
    });

    await t.test("passes on a server's refusal", async () => {
      await assert.rejects(use("files__read_text_file", { path: scene.path("config.json") }), /Access denied/);
    });

    await t.test("keeps a server's state between calls", async () => {
      const entities = [{ name: "Line 3", entityType: "machine", observations: ["stopped"] }];
      await use("memory__create_entities", { entities });
      assert.deepEqual((await use("memory__read_graph")).structuredContent.entities, entities);
      assert.match(readFileSync(memoryFile, "utf8"), /Line 3/);
    });

    await t.test("gives a child no more than the base environment", async () => {
      const names = Object.keys(JSON.parse(textOf(await use("local__get-env"))));
      assert.ok(names.includes("PATH") && !names.includes("UNRELATED_SECRET"), names.join());
    });

    await scene.checkWire();
  });
}
