// Each real client does the same work on real servers, directly and through the bridge, with the same outcome.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { BRIDGE, node, npmProgram, Scene, until } from "../interop/support/scene.js";
import { claude, codex, gemini, opencode } from "./support/clients.js";
import { Session } from "./support/session.js";

// The servers' names occur in no client's own prompt.
const PURPOSES = {
  jotter: "Remembers the plant's machines",
  abacus: "Does the plant's sums",
  cabinet: "Holds the shift reports",
  attic: "Holds last year's reports",
};
const ENTITY = { name: "Line 3", entityType: "machine", observations: ["已停机"] };

// A client's home and project, and the servers that it uses.
class Desk {
  static async create(t, client) {
    const desk = new Desk();
    const scene = new Scene(t);
    scene.write("project/report.txt", "你好, night shift");
    for (const folder of ["tmp", "elsewhere"]) mkdirSync(scene.path(folder));
    const filesystem = npmProgram("server-filesystem");
    const memoryFile = scene.path("memory.jsonl");
    const servers = {
      jotter: {
        command: "env",
        args: [`MEMORY_FILE_PATH=${memoryFile}`, process.execPath, npmProgram("server-memory")],
      },
      abacus: node(npmProgram("server-everything")),
      // Where there are roots, they alone open the project to these two.
      cabinet: await scene.tapped("cabinet", client.roots ? node(filesystem) : node(filesystem, scene.path("project"))),
      attic: node(filesystem, scene.path("elsewhere")),
    };
    return Object.assign(desk, { client, scene, servers, memoryFile });
  }

  #start(t, servers) {
    rmSync(this.memoryFile, { force: true });
    return Session.start(t, this.scene, this.client, servers);
  }

  // This and `bridged` give the session, and a function that uses a server's tool as the model would.
  async direct(t) {
    const session = await this.#start(t, this.servers);
    const use = (server, tool, input = {}) => this.client.use(session, server, tool, input);
    // server-filesystem applies its roots a moment after it gets them, and no client waits for that.
    for (const server of this.client.roots ? ["cabinet", "attic"] : []) {
      await until("the roots", async () => (await use(server, "list_allowed_directories")).includes("/project"));
    }
    return { session, use };
  }

  async bridged(t, toolMode, directTools, launch = (config) => ({ command: BRIDGE, args: ["--config", config] })) {
    const servers = Object.entries(this.servers).map(([name, entry]) => ({
      name,
      description: PURPOSES[name],
      ...entry,
    }));
    const config = this.scene.config(
      { toolMode, cacheDir: `${toolMode}-cache`, directTools, servers },
      `${toolMode}.json`,
    );
    const session = await this.#start(t, { bridge: launch(config) });
    const call = (tool, input) => this.client.use(session, "bridge", tool, input);
    const use = async (server, tool, input = {}) => {
      const name = `${server}__${tool}`;
      if (toolMode === "flat" || directTools?.includes(name)) return call(name, input);
      const found = await call("search_tools", { query: tool, system: server });
      const hit = JSON.parse(found).tools.find((hit) => hit.name === name) ?? assert.fail(`no ${name} in ${found}`);
      return call(hit.readOnly ? "call_read_tool" : "call_tool", { name, arguments: input });
    };
    return { session, use };
  }

  get cabinetStarts() {
    return this.scene.sent("cabinet", "client").filter(({ method }) => method === "initialize").length;
  }
}

function matching(text, pattern) {
  assert.match(text, pattern);
  return text;
}

// Each step checks what the model was shown, and returns it.
async function readFile(use, { scene }) {
  const text = await use("cabinet", "read_text_file", { path: scene.path("project/report.txt") });
  return matching(text, /你好, night shift/);
}

async function storeAndRecall(use, { memoryFile }) {
  const stored = await use("jotter", "create_entities", { entities: [ENTITY] });
  assert.ok(existsSync(memoryFile), stored);
  return [stored, matching(await use("jotter", "read_graph"), /已停机/)];
}

const WORK = {
  "reads a file in the project": readFile,
  "roots, if any, replace the folder in a server's arguments": async (use, { client }) =>
    matching(await use("attic", "list_allowed_directories"), client.roots ? /\/project/ : /\/elsewhere/),
  "stores a fact and recalls it": storeAndRecall,
  "adds two numbers": async (use) => matching(await use("abacus", "get-sum", { a: 2, b: 3 }), /is 5\./),
  // Nobody is there to fill in the form, so the client turns it down.
  "answers a server's question": async (use) =>
    matching(await use("abacus", "trigger-elicitation-request"), /User (cancelled|declined)/),
};

function workFor(client) {
  return Object.entries(WORK).filter(([step]) => client.elicitation || step !== "answers a server's question");
}

async function checkFirstRequest(t, session, toolMode) {
  await t.test("the first request names every backend, and what it is for", () => {
    const missing = Object.entries(PURPOSES)
      .flat()
      .filter((text) => !session.firstRequest.includes(text));
    assert.deepEqual(missing, []);
  });
  if (toolMode === "flat") return;
  await t.test("the core tools are loaded from the start", () => {
    const core = ["search_tools", "describe_tool", "call_tool", "call_read_tool"];
    const deferred = core.filter((tool) => !session.tools.includes(`mcp__bridge__${tool}`));
    assert.deepEqual(deferred, []);
  });
}

for (const client of [claude, codex({ default_tools_approval_mode: "approve" }), gemini, opencode]) {
  test(client.name, async (t) => {
    const desk = await Desk.create(t, client);
    const expected = {};

    await t.test("directly", async (t) => {
      const { session, use } = await desk.direct(t);
      for (const [step, work] of workFor(client)) expected[step] = await work(use, desk);
      await session.end();
    });

    for (const toolMode of ["flat", "layered"]) {
      for (const start of ["cold", "warm"]) {
        await t.test(`${toolMode}, ${start}`, async (t) => {
          const startsBefore = desk.cabinetStarts;
          const { session, use } = await desk.bridged(t, toolMode);
          if (start === "warm") {
            await t.test("a child sleeps until it is needed", () => assert.equal(desk.cabinetStarts, startsBefore));
          }
          if (client === claude) await checkFirstRequest(t, session, toolMode);
          for (const [step, work] of workFor(client)) {
            await t.test(step, async () => assert.deepEqual(await work(use, desk), expected[step]));
          }
          await session.end();
        });
      }
    }
  });
}

// Unasked, `codex exec` runs a tool that reads or only adds, and cancels one that may destroy.
test("Codex with nothing approved", async (t) => {
  const desk = await Desk.create(t, codex());
  const path = desk.scene.path("project/new.txt");
  for (const way of ["directly", "flat", "layered"]) {
    await t.test(way, async (t) => {
      const { session, use } = await (way === "directly"
        ? desk.direct(t)
        : desk.bridged(t, way, ["jotter__create_entities"]));
      await t.test("reads a file", () => readFile(use, desk));
      await t.test("stores a fact", () => storeAndRecall(use, desk));
      await t.test("does not write a file", async () => {
        assert.match(await use("cabinet", "write_file", { path, content: "x" }), /cancelled/);
        assert.ok(!existsSync(path));
      });
      await session.end();
    });
  }
});

test("a conversation recorded in Claude Code replays strictly in an empty, read-only chroot", async (t) => {
  const desk = await Desk.create(t, claude);
  const [tape, jail, status] = ["tape", "jail", "status"].map((name) => desk.scene.path(name));
  const converse = async (launch, b) => {
    const { session, use } = await desk.bridged(t, "layered", undefined, launch);
    const shown = [await readFile(use, desk), await use("abacus", "get-sum", { a: 2, b })];
    await session.end();
    return shown;
  };
  const recorded = await converse((config) => ({ command: BRIDGE, args: ["--config", config, "--record", tape] }), 3);
  const sums = `${tape}/abacus.json`;
  await until("the recording", () => existsSync(sums) && readFileSync(sums, "utf8").includes("is 5."));

  cpSync(tape, `${jail}/tape`, { recursive: true });
  copyFileSync(BRIDGE, `${jail}/bridge`);
  execFileSync("chmod", ["-R", "a=rX", jail]);
  // The shell outlasts the client's signal, to note how the bridge ended.
  const script = `trap : INT TERM; exec 3<&0
    env -i "$(command -v chroot)" --userspec=65534:65534 "$1" /bridge --strict /tape/config.json <&3 & bridge=$!
    wait $bridge; code=$?
    if [ $code -gt 128 ]; then kill $bridge; wait $bridge; code=$?; fi
    echo $code >"$2"`;
  const jailed = () => ({ command: "sh", args: ["-c", `PATH=$PATH:/usr/sbin; ${script}`, "sh", jail, status] });
  const exitStatus = async () => {
    await until("the bridge's end", () => existsSync(status) && readFileSync(status, "utf8").endsWith("\n"));
    const code = Number(readFileSync(status, "utf8"));
    rmSync(status);
    return code;
  };
  const starts = desk.cabinetStarts;
  assert.deepEqual(await converse(jailed, 3), recorded);
  assert.equal(await exitStatus(), 0);
  assert.match((await converse(jailed, 4))[1], /no canned call/);
  assert.equal(await exitStatus(), 1);
  assert.equal(desk.cabinetStarts, starts);
});
