// The TypeScript SDK's authorization server and a protected MCP server, on one loopback port that it prints.
// The first token lives two seconds, refresh tokens rotate, and the tool `refreshes` counts them.
import { randomUUID } from "node:crypto";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import "./loopback.js";

const app = createMcpExpressApp();
const origin = `http://127.0.0.1:${app.listen(0).address().port}`;
const resourceServerUrl = new URL(`${origin}/mcp`);
let refreshes = 0;

class Provider extends DemoInMemoryAuthProvider {
  #issue(seconds) {
    this.issued = {
      access_token: randomUUID(),
      refresh_token: randomUUID(),
      token_type: "bearer",
      expires_in: seconds,
    };
    this.expiresAt = Date.now() / 1000 + seconds;
    return this.issued;
  }

  async exchangeAuthorizationCode(...args) {
    await super.exchangeAuthorizationCode(...args);
    return this.#issue(2);
  }

  async exchangeRefreshToken(_client, token, _scopes, resource) {
    if (token !== this.issued?.refresh_token || !this.validateResource(resource))
      throw new InvalidGrantError("unknown");
    refreshes++;
    return this.#issue(3600);
  }

  async verifyAccessToken(token) {
    if (token !== this.issued?.access_token) throw new InvalidTokenError("unknown");
    return { token, scopes: ["tools"], expiresAt: this.expiresAt, resource: resourceServerUrl };
  }

  async revokeToken(_client, { token }) {
    if (token === this.issued?.refresh_token) this.issued = undefined;
  }
}

const provider = new Provider((resource) => resource?.href === resourceServerUrl.href);
app.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl, scopesSupported: ["tools"] }));
app.post("/mcp", requireBearerAuth({ verifier: provider }), async (request, response) => {
  const server = new McpServer({ name: "hosted", version: "1" });
  server.registerTool("refreshes", {}, () => ({ content: [{ type: "text", text: `${refreshes}` }] }));
  const transport = new StreamableHTTPServerTransport({});
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
