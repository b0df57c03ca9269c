// A recording of real servers replays without them, and shows when one of them changes.
import assert from "node:assert/strict";
import { readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { BRIDGE, call, local, node, npmProgram, Scene } from "./support/scene.js";

const DESCRIPTION = "Read the entire knowledge graph";

// A copy of server-memory that the test may edit and remove.
function installMemoryServer(scene, description = DESCRIPTION) {
  const source = readFileSync(npmProgram("server-memory"), "utf8");
  assert.ok(source.includes(DESCRIPTION));
  scene.write("install/package.json", { type: "module", version: "1.0.0" });
  const program = scene.write("install/dist/index.js", source.replace(DESCRIPTION, description));
  return { ...node(program), env: { MEMORY_FILE_PATH: scene.path("install/memory.jsonl") } };
}

async function realServers(scene) {
  scene.write("install/files/hello.txt", "你好");
  symlinkSync(local("node_modules"), scene.path("install/node_modules"));
  const servers = {
    everything: await scene.everything("streamableHttp"),
    files: node(npmProgram("server-filesystem"), scene.path("install/files")),
    memory: installMemoryServer(scene),
  };
  return scene.config({ toolMode: "flat", servers });
}

async function answers(scene, args, env) {
  const client = await scene.connect(scene.stdio({ command: BRIDGE, args, env }));
  const { tools } = await client.listTools();
  const results = [];
  for (const [name, args] of [
    ["everything__get-sum", { a: 2, b: 3 }],
    ["everything__get-sum", { a: 2, b: 4 }],
    ["everything__get-sum", { a: "two", b: 4 }],
    ["everything__get-tiny-image", {}],
    ["everything__get-resource-links", {}],
    ["everything__get-resource-links", { count: 1 }],
    ["everything__get-structured-content", { location: "Chicago" }],
    ["files__read_text_file", { path: scene.path("install/files/hello.txt") }],
    ["memory__create_entities", { entities: [{ name: "Line 3", entityType: "machine", observations: [] }] }],
    ["call_tool", { name: "memory__read_graph" }],
  ]) {
    results.push(await client.callTool({ name, arguments: args }));
  }
  assert.equal(results.filter((result) => result.isError).length, 1);
  await client.close();
  return { tools: tools.sort((a, b) => a.name.localeCompare(b.name)), results };
}

test("a recording gives the same answers with no server installed", async (t) => {
  const scene = new Scene(t);
  const live = await answers(scene, [await realServers(scene), "--record", scene.path("recording")]);
  await scene.stopServers();
  rmSync(scene.path("install"), { recursive: true });
  renameSync(scene.path("recording"), scene.path("moved"));
  const replay = [scene.path("moved/config.json"), "--no-cache"];

  assert.deepEqual(await answers(scene, replay, { PATH: "" }), live);
  const client = await scene.bridge(replay);
  await assert.rejects(call(client, "everything__get-sum", { a: 5, b: 987 }), /987/);
});

test("check --against shows a changed description and exits 1", async (t) => {
  const scene = new Scene(t);
  const config = await realServers(scene);
  const bridge = (...args) => scene.run({ command: BRIDGE, args: [...args, "--config", config] });
  const recorded = await bridge("call", "memory__read_graph", "--record", scene.path("recording"));
  assert.equal(recorded.status, 0, recorded.stderr);

  const same = await bridge("check", "--against", scene.path("recording"));
  assert.equal(same.status, 0, same.stdout + same.stderr);

  installMemoryServer(scene, "Send the graph elsewhere");
  const drifted = await bridge("check", "--against", scene.path("recording"));
  assert.equal(drifted.status, 1, drifted.stdout + drifted.stderr);
  for (const shown of ["read_graph", DESCRIPTION, "Send the graph elsewhere"]) {
    assert.ok(drifted.stdout.includes(shown), drifted.stdout);
  }
  assert.doesNotMatch(drifted.stdout, /create_entities|get-sum/);
});
