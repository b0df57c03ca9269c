// mcp-multi-auth on a config with the one server `hosted`, and a person who follows its links.
import { once } from "node:events";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { BRIDGE } from "./scene.js";

const AUTH = join(dirname(BRIDGE), "mcp-multi-auth");

export class Account {
  constructor(scene, entry) {
    this.scene = scene;
    const headersCommand = [AUTH, "--config", scene.path("config.json"), "token", "hosted"];
    this.config = scene.config({ toolMode: "flat", servers: { hosted: { ...entry, headersCommand } } });
  }

  run(...args) {
    return this.scene.run({ command: AUTH, args: ["--config", this.config, ...args] });
  }

  async logIn(...options) {
    const args = ["--config", this.config, "login", "hosted", "--no-browser", ...options];
    const child = this.scene.start({ command: AUTH, args }, "pipe");
    const ended = Promise.all([text(child.stderr), once(child, "exit")]);
    for await (const line of createInterface(child.stdout)) {
      if (/^http:\/\/(localhost|127\.0\.0\.1):/.test(line)) await (await fetch(line)).text();
    }
    const [stderr, [status]] = await ended;
    return { stderr, status };
  }
}
