// A real nginx demands a key header in front of an official-SDK server, as a gateway does.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { call, Scene, textOf, until } from "./support/scene.js";

const RIGHT_KEY = "right-key-0123456789";
const WRONG_KEY = "wrong-key-0123456789";
const TOKEN = "tenant-token-0123456789";
const ROUTE = "/mcp-servers/tc-mes-mcp-server";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function startGateway(scene) {
  const { url } = await scene.tapped("backend", await scene.everything("streamableHttp"));
  const address = `127.0.0.1:${await freePort()}`;
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const config = `
    daemon off;
    master_process off;
    user root;
    pid nginx.pid;
    events {}
    http {
      access_log off;
      log_not_found off;
      ${folders.map((name) => `${name}_temp_path ${name};`).join(" ")}
      server {
        listen ${address};
        location = ${ROUTE} {
          if ($http_x_api_key = "") { return 401; }
          if ($http_x_api_key != "${RIGHT_KEY}") { return 403; }
          proxy_pass ${url};
          proxy_http_version 1.1;
          proxy_buffering off;
        }
      }
    }`;
  const args = ["-p", scene.folder, "-e", "stderr", "-c", scene.write("nginx.conf", config)];
  scene.start({ command: "nginx", args }, "inherit");
  await until("nginx", () => fetch(`http://${address}/`).catch(() => false));
  return `http://${address}`;
}

async function connect(scene, headers, env) {
  scene.write("tokens.json", { current: "tc", orgs: { tc: { token: TOKEN } } });
  const orgs = [{ key: "tc", name: "Taicang", orgId: 7, path: ROUTE }];
  return scene.bridge([scene.config({ gateway: await startGateway(scene), headers, orgs })], env);
}

for (const [source, headers, env] of [
  ["the config", { "X-Api-Key": RIGHT_KEY }],
  ["the environment", { "X-Api-Key": WRONG_KEY }, { MCP_BRIDGE_HEADERS: JSON.stringify({ "x-api-key": RIGHT_KEY }) }],
]) {
  test(`the right key, from ${source}, gets through nginx`, async (t) => {
    const scene = new Scene(t);
    const client = await connect(scene, headers, env);
    const echo = (await client.listTools()).tools.find((tool) => tool.name === "echo");
    assert.deepEqual(echo.inputSchema.properties.orgKey.enum, ["tc"]);
    assert.equal(textOf(await call(client, "echo", { message: "hello", orgKey: "tc" })), "Echo: hello");
    const arrived = scene.sent("backend", "client").findLast((message) => message.method === "tools/call");
    assert.deepEqual(arrived.params.arguments, { message: "hello", token: TOKEN, orgId: 7 });
    await scene.checkWire();
  });
}

for (const [what, headers, status] of [
  ["a wrong key", { "X-Api-Key": WRONG_KEY }, 403],
  ["a missing key", {}, 401],
]) {
  test(`${what} is reported as a refused gateway key`, async (t) => {
    const scene = new Scene(t);
    const client = await connect(scene, headers);
    assert.ok(!(await client.listTools()).tools.some((tool) => tool.name === "echo"));
    const report = textOf(await call(client, "login"));
    assert.match(report, /gateway key.*refused|refused.*gateway key/i);
    assert.match(report, new RegExp(`HTTP ${status}`));
    for (const secret of [WRONG_KEY, TOKEN]) assert.ok(!report.includes(secret));
    await scene.checkWire();
  });
}
