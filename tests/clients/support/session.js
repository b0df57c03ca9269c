// One run of a real client. The test plays its model: each request waits on loopback until the test makes a call.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

// Unlike `os.networkInterfaces`, this shows interfaces that are down or have no address.
const interfaces = readFileSync("/proc/self/net/dev", "utf8").match(/\S+(?=:)/g);
assert.deepEqual(interfaces, ["lo"], "a real client runs only where loopback is the whole network: use .ci/clients");

function stream(response, events) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    if (event.type) response.write(`event: ${event.type}\n`);
    response.write(`data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}

export class Session {
  #api;
  #events = new EventEmitter();
  #server = createServer((request, response) => this.#serve(request, response));
  #output = "";
  #ended;
  #waiting;
  #calls = 0;

  // Resolves once the model has its first request.
  static async start(t, scene, client, servers) {
    const session = new Session();
    session.#api = client.api;
    await once(session.#server.listen(0, "127.0.0.1"), "listening");
    const { files, env, command } = client.setup(servers, `http://127.0.0.1:${session.#server.address().port}`);
    for (const [name, content] of Object.entries(files)) scene.write(name, content);
    const child = spawn(command[0], command.slice(1), {
      cwd: scene.path("project"),
      env: { ...scene.env, TMPDIR: scene.path("tmp"), ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    for (const pipe of [child.stdout, child.stderr]) {
      pipe.on("data", (chunk) => {
        session.#output += chunk;
      });
    }
    session.#ended = once(child, "exit");
    t.after(async () => {
      child.kill();
      session.#server.close().closeAllConnections();
      await session.#ended;
    });
    await session.#nextRequest();
    session.firstRequest = JSON.stringify(session.#waiting.body);
    return session;
  }

  async #serve(request, response) {
    if (!this.#api.path.test(request.url)) return response.writeHead(404).end();
    const body = await json(request);
    // A request without tools is for a title or a summary.
    if (this.#api.tools(body).length) this.#events.emit("request", { body, response });
    else stream(response, this.#api.reply());
  }

  async #nextRequest() {
    [this.#waiting] = await Promise.race([once(this.#events, "request"), this.#ended.then(() => [])]);
    assert.ok(this.#waiting, `the client ended early:\n${this.#output}`);
  }

  get tools() {
    return this.#api.tools(this.#waiting.body);
  }

  // Calls one of `tools`, and returns what the model is shown.
  async call(name, input) {
    assert.ok(this.tools.includes(name), `the model has no ${name}, only ${this.tools}`);
    this.#calls += 1;
    stream(this.#waiting.response, this.#api.reply({ id: `call_${this.#calls}`, name, input }));
    await this.#nextRequest();
    return this.#api.results(this.#waiting.body).at(-1);
  }

  async end() {
    stream(this.#waiting.response, this.#api.reply());
    const [status] = await this.#ended;
    assert.equal(status, 0, this.#output);
  }
}
