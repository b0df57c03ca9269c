// A login's whole life against the authorization servers of the official SDKs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Account } from "./support/auth.js";
import { call, local, node, Scene, textOf } from "./support/scene.js";

const SERVERS = {
  TypeScript: node(local("support/oauth-server.js")),
  Python: { command: "python", args: [local("python/oauth_server.py")] },
};

for (const [sdk, program] of Object.entries(SERVERS)) {
  test(`login, a call, expiry, refresh and logout with the ${sdk} SDK`, async (t) => {
    const scene = new Scene(t);
    const account = new Account(scene, { url: `${await scene.serve(program)}/mcp` });
    const bridge = await scene.bridge([account.config]);
    const hint = textOf(await bridge.callTool({ name: "hosted__refreshes", arguments: {} }));
    assert.deepEqual(await account.obey(hint), { status: 0, stderr: "" });
    await call(bridge, "hosted__refreshes");

    await sleep(3100);
    assert.equal(textOf(await call(bridge, "hosted__refreshes")), "1");

    assert.equal((await account.run("logout", "hosted")).stdout, "hosted: logged out\n");
    const refused = await bridge.callTool({ name: "hosted__refreshes", arguments: {} });
    assert.ok(refused.isError);
    assert.match(textOf(refused), /it needs a login; run `.* login hosted`/);
  });
}
