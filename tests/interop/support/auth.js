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
    this.config = scene.config({ toolMode: "flat", servers: { hosted: entry } });
  }

  run(...args) {
    return this.scene.run({ command: AUTH, args: ["--config", this.config, ...args] });
  }

  logIn() {
    return this.follow(AUTH, "--config", this.config, "login", "hosted");
  }

  // Runs the command that a message of the bridge's gives.
  obey(message) {
    return this.follow("sh", "-c", `${/run `([^`]+)`/.exec(message)[1]} "$@"`, "sh");
  }

  async follow(command, ...args) {
    const child = this.scene.start({ command, args: [...args, "--no-browser"] }, "pipe");
    const ended = Promise.all([text(child.stderr), once(child, "exit")]);
    for await (const line of createInterface(child.stdout)) {
      if (/^http:\/\/(localhost|127\.0\.0\.1):/.test(line)) await (await fetch(line)).text();
    }
    const [stderr, [status]] = await ended;
    return { stderr, status };
  }
}
