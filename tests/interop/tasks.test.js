// The 2025-11-25 tasks of server-everything go the same way through the bridge as directly, ids and times aside.
import assert from "node:assert/strict";
import { test } from "node:test";
import { InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks";
import { CallToolResultSchema, CreateTaskResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { Scene, textOf, until } from "./support/scene.js";
import { DIRECT, failure, fillCache, Side } from "./support/side.js";

const RELATED = "io.modelcontextprotocol/related-task";
const RESEARCH = "simulate-research-query";
const CLIENT_TASKS = { tasks: { requests: { sampling: { createMessage: {} }, elicitation: { create: {} } } } };

function newSide(t, prefix) {
  const taskStore = new InMemoryTaskStore();
  t.after(() => taskStore.cleanup());
  return new Side(prefix, CLIENT_TASKS, { taskStore });
}

// Only the id that the client was given is replaced, so a backend's own id that slips through makes a difference.
function steady(value, taskId) {
  const json = JSON.stringify(value).replaceAll(JSON.stringify(taskId), '"the id"');
  return JSON.parse(json, (key, member) => (["createdAt", "lastUpdatedAt"].includes(key) ? "some time" : member));
}

async function research(side, args, prefix = side.prefix) {
  const params = { name: prefix + RESEARCH, arguments: { topic: "太仓", ...args }, task: { ttl: 60_000 } };
  const { task } = await side.client.request({ method: "tools/call", params }, CreateTaskResultSchema);
  assert.equal(task.status, "working");
  return task;
}

const tasksOf = (side) => side.client.experimental.tasks;
const resultOf = (side, taskId) => tasksOf(side).getTaskResult(taskId, CallToolResultSchema);

function reaches(side, taskId, status) {
  return until(`a task that is ${status}`, async () => {
    const task = await tasksOf(side).getTask(taskId);
    return task.status === status && task;
  });
}

// The server makes the client run a task, polls it, and tells what came of it.
async function clientTask(side, tool, args, answer) {
  const text = textOf(await side.call(tool, args));
  assert.match(text, /^\[COMPLETED\]/);
  assert.ok(text.includes(answer), text);
  return text.replaceAll(/Task created: (\S+)/.exec(text)[1], "the id");
}

const FEATURES = {
  capabilities: (side) => side.client.getServerCapabilities().tasks ?? assert.fail("tasks are not declared"),
  "a task from its start to its result": async (side) => {
    const notices = side.watch("notifications/tasks/status");
    const { taskId, ttl, pollInterval } = await research(side);
    const completed = await reaches(side, taskId, "completed");
    const result = await resultOf(side, taskId);
    assert.match(textOf(result), /Research Report: 太仓/);
    assert.deepEqual(result._meta[RELATED], { taskId });
    const listed = (await tasksOf(side).listTasks()).tasks.filter((task) => task.taskId === taskId);
    assert.equal(listed.length, 1);
    const { code } = await failure(tasksOf(side).cancelTask(taskId));
    const notice = await until("the last notice", () => notices().find(({ status }) => status === "completed"));
    return steady({ ttl, pollInterval, completed, result, listed, code, notice }, taskId);
  },
  "a task that asks a question": async (side) => {
    const questions = side.watch("elicitation/create");
    const { taskId } = await research(side, { ambiguous: true });
    const waiting = await reaches(side, taskId, "input_required");
    const result = await resultOf(side, taskId);
    assert.match(textOf(result), /Clarification\*\*: historical/);
    assert.deepEqual(questions()[0]._meta[RELATED], { taskId });
    return steady([waiting, questions(), result], taskId);
  },
  // This task waits for an answer, so it cannot end before it is cancelled.
  "a cancelled task": async (side) => {
    const { taskId } = await research(side, { ambiguous: true });
    await reaches(side, taskId, "input_required");
    const cancelled = await tasksOf(side).cancelTask(taskId);
    assert.equal(cancelled.status, "cancelled");
    return steady([cancelled, await tasksOf(side).getTask(taskId)], taskId);
  },
  "an unknown task": async (side) => {
    const requests = [tasksOf(side).getTask("none"), resultOf(side, "none"), tasksOf(side).cancelTask("none")];
    return (await Promise.all(requests.map(failure))).map(({ code }) => code);
  },
  "elicitation as the client's task": (side) => clientTask(side, "trigger-elicitation-request-async", {}, "Line 3"),
  "sampling as the client's task": (side) =>
    clientTask(side, "trigger-sampling-request-async", { prompt: "问题" }, "答案"),
};

for (const [transport, start] of [
  ["stdio", "first"],
  ["stdio", "second"],
  ["streamableHttp", "first"],
]) {
  test(`tasks over ${transport}, on the ${start} start`, async (t) => {
    const scene = new Scene(t);
    const direct = await newSide(t, "").connect(scene, DIRECT[transport](scene, await scene.everything(transport)));
    const servers = { all: await scene.tapped("backend", await scene.everything(transport)) };
    const config = scene.config({ toolMode: "flat", servers });
    if (start === "second") await fillCache(scene, config, newSide(t, "all__"));
    const bridged = await newSide(t, "all__").connect(scene, await scene.bridgeTransport([config]));

    for (const [feature, use] of Object.entries(FEATURES)) {
      await t.test(feature, async () => {
        const expected = await use(direct);
        assert.deepEqual(await use(bridged), expected);
      });
    }

    await scene.checkWire();
  });
}

test("tasks of two children that would otherwise sleep, in layered mode", async (t) => {
  const scene = new Scene(t);
  const child = { ...(await scene.everything("stdio")), idleTimeoutMs: 1000 };
  const config = scene.config({ toolMode: "layered", servers: { east: child, west: child } });
  const side = await new Side("").connect(scene, await scene.bridgeTransport([config]));

  // A client learns from the list alone that a call must be a task.
  await t.test("a tool that demands a task is listed", async () => {
    const { tools } = await side.client.listTools();
    assert.equal(tools.find(({ name }) => name === `east__${RESEARCH}`)?.execution.taskSupport, "required");
  });

  await t.test("each task is listed, and has its own result", async () => {
    const east = await research(side, { topic: "east" }, "east__");
    const west = await research(side, { topic: "west" }, "west__");
    const listed = (await tasksOf(side).listTasks()).tasks.map(({ taskId }) => taskId);
    assert.deepEqual(listed.sort(), [east.taskId, west.taskId].sort());
    // The tasks take four seconds, in which the second child gets no request.
    assert.match(textOf(await resultOf(side, east.taskId)), /Research Report: east/);
    assert.match(textOf(await resultOf(side, west.taskId)), /Research Report: west/);
  });

  await scene.checkWire();
});
