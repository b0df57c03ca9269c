// Two published MCP Apps servers work for a host through the bridge as they do directly.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, node, npmProgram, Scene, textOf } from "./support/scene.js";
import { fillCache, Side } from "./support/side.js";

const UI = "io.modelcontextprotocol/ui";
const HTML = "text/html;profile=mcp-app";
const CAPABILITIES = { extensions: { [UI]: { mimeTypes: [HTML] } } };

// For each server: the tool that opens its app, and the tool that the app calls.
const APPS = {
  clock: { program: "server-basic-vanillajs", opens: "get-time", calls: "get-time" },
  monitor: { program: "server-system-monitor", opens: "get-system-info", calls: "poll-system-stats" },
};
const APP_ONLY = "monitor__poll-system-stats";

const entry = (app) => node(npmProgram(app.program), "--stdio");
const visibleTo = (tool, whom) => tool._meta?.ui?.visibility?.includes(whom) ?? true;
const listed = async (side, name) => (await side.client.listTools()).tools.find((tool) => tool.name === name);
// The values are times and loads.
const fieldsOf = (result) => Object.keys(result.structuredContent);

const FEATURES = {
  "the tool names its app, which can be read": async (side, app) => {
    const tool = (await listed(side, side.prefix + app.opens)) ?? assert.fail(`${app.opens} is not listed`);
    assert.ok(visibleTo(tool, "model"));
    const page = await side.client.readResource({ uri: tool._meta.ui.resourceUri });
    assert.equal(page.contents[0].mimeType, HTML);
    assert.ok(page.contents[0].text.includes(app.calls));
    return [tool._meta.ui.resourceUri, tool._meta["ui/resourceUri"], page, fieldsOf(await side.call(app.opens))];
  },
  "the app calls its server's tool by the bare name": async (side, app) => fieldsOf(await call(side.client, app.calls)),
  // VS Code refuses an app's call unless it finds the tool in this way.
  "a host finds that name in the list": async (side, app) => {
    const tool = (await listed(side, app.calls)) ?? assert.fail(`${app.calls} is not listed`);
    assert.ok(visibleTo(tool, "app"));
    return tool.inputSchema;
  },
};

async function serversOf(scene) {
  const servers = {};
  for (const [name, app] of Object.entries(APPS)) servers[name] = await scene.tapped(name, entry(app));
  return servers;
}

for (const [toolMode, start] of [
  ["flat", "first"],
  ["layered", "first"],
  ["layered", "second"],
]) {
  test(`apps, ${toolMode}, on the ${start} start`, async (t) => {
    const scene = new Scene(t);
    const config = scene.config({ toolMode, servers: await serversOf(scene) });
    if (start === "second") await fillCache(scene, config, new Side("", CAPABILITIES));
    const bridged = await new Side("", CAPABILITIES).connect(scene, await scene.bridgeTransport([config]));

    for (const [name, app] of Object.entries(APPS)) {
      const direct = await new Side("", CAPABILITIES).connect(scene, scene.stdio(entry(app)));
      bridged.prefix = `${name}__`;
      for (const [feature, use] of Object.entries(FEATURES)) {
        await t.test(`${name}: ${feature}`, async () => {
          const expected = await use(direct, app);
          assert.deepEqual(await use(bridged, app), expected);
        });
      }
    }

    await t.test("the servers learn that the client shows apps", () => {
      for (const name of Object.keys(APPS)) {
        const { params } = scene.sent(name, "client").findLast(({ method }) => method === "initialize");
        assert.deepEqual(params.capabilities.extensions, CAPABILITIES.extensions);
      }
    });

    await t.test("the model is shown each tool once, and no app-only tool", async () => {
      const shown = (await bridged.client.listTools()).tools.filter((tool) => visibleTo(tool, "model"));
      const names = shown.map(({ name }) => name).filter((name) => /get-time|system-/.test(name));
      assert.deepEqual(names.sort(), ["clock__get-time", "monitor__get-system-info"]);
    });

    await t.test("search does not find an app-only tool", async () => {
      const { tools } = JSON.parse(textOf(await call(bridged.client, "search_tools", { query: "poll system stats" })));
      const names = tools.map(({ name }) => name);
      assert.ok(names.includes("monitor__get-system-info") && !names.some((name) => /poll/.test(name)), names.join());
    });

    await t.test("the call tools refuse an app-only tool", async () => {
      for (const tool of ["call_tool", "call_read_tool"]) {
        for (const name of [APP_ONLY, APPS.monitor.calls]) {
          const result = await bridged.client.callTool({ name: tool, arguments: { name } });
          assert.ok(result.isError, `${tool} ran ${name}`);
        }
      }
    });

    await scene.checkWire();
  });
}

test("an app cannot call a tool that policy hides", async (t) => {
  const scene = new Scene(t);
  const config = scene.config({ hideTools: [APP_ONLY], servers: await serversOf(scene) });
  const side = await new Side("", CAPABILITIES).connect(scene, await scene.bridgeTransport([config]));
  assert.equal(await listed(side, APPS.monitor.calls), undefined);
  await call(side.client, APPS.monitor.opens);
  await assert.rejects(call(side.client, APPS.monitor.calls));
  const ran = scene.sent("monitor", "client").filter(({ method }) => method === "tools/call");
  assert.deepEqual(
    ran.map(({ params }) => params.name),
    [APPS.monitor.opens],
  );
});
