// How each client is set up, what it offers a server, and how its model reaches a server's tool.
// Each is told to wait for its servers, so that a loaded machine changes nothing.
import { join } from "node:path";
import * as apis from "./apis.js";

const KEY = "made-up";
const PATIENCE_MS = 120_000;
// Install scripts are off, since they would run a client outside the namespace. So these are the platform's packages.
const installed = (path) => join(import.meta.dirname, "../node_modules", path);
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v)]));

export const claude = {
  name: "Claude Code",
  api: apis.anthropic,
  roots: true,
  elicitation: true,
  setup: (servers, url) => ({
    files: { ".claude.json": { mcpServers: servers } },
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      MCP_CONNECTION_NONBLOCKING: "0",
      MCP_CONNECT_TIMEOUT_MS: `${PATIENCE_MS}`,
      MCP_TIMEOUT: `${PATIENCE_MS}`,
    },
    command: [
      installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`),
      ...["-p", "Work.", "--allowedTools", ...Object.keys(servers).map((server) => `mcp__${server}`)],
    ],
  }),
  async use(session, server, tool, input) {
    const name = `mcp__${server}__${tool}`;
    if (!session.tools.includes(name)) await session.call("ToolSearch", { query: `select:${name}` });
    return session.call(name, input);
  },
};

// `settings` go into each server's entry.
export const codex = (settings) => ({
  name: "Codex",
  api: apis.responses,
  elicitation: true,
  setup: (servers, url) => ({
    files: {
      ".codex/config.toml": [
        'model_provider = "scripted"',
        `model_providers.scripted = { name = "scripted", base_url = "${url}/v1", env_key = "MODEL_KEY" }`,
        ...Object.entries(servers).flatMap(([name, entry]) => [
          `[mcp_servers.${name}]`,
          "required = true",
          `startup_timeout_sec = ${PATIENCE_MS / 1000}`,
          ...Object.entries({ ...entry, ...settings }).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
        ]),
      ].join("\n"),
    },
    env: { MODEL_KEY: KEY },
    command: [process.execPath, installed("@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check", "Work."],
  }),
  // Its model calls tools from JavaScript.
  async use(session, server, tool, input) {
    const script = `// @exec: {"yield_time_ms": ${PATIENCE_MS}}
      const result = await tools.mcp__${server}__${tool.replaceAll("-", "_")}(${JSON.stringify(input)});
      text(result.content.map((block) => block.text).join("\\n"));`;
    return (await session.call("exec", script)).replace(/^Script completed\n.*\nOutput:\s*/, "");
  },
});

export const gemini = {
  name: "Gemini CLI",
  api: apis.gemini,
  roots: true,
  setup: (servers, url) => ({
    files: {
      ".gemini/settings.json": {
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        mcpServers: mapValues(servers, (entry) => ({ ...entry, trust: true })),
      },
    },
    env: { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url, GEMINI_CLI_TRUST_WORKSPACE: "true" },
    command: [
      process.execPath,
      installed("@google/gemini-cli/bundle/gemini.js"),
      "-m",
      "gemini-2.5-pro",
      "-p",
      "Work.",
    ],
  }),
  async use(session, server, tool, input) {
    return (await session.call(`mcp_${server}_${tool}`, input)).replace(/<\/?untrusted_context>/g, "").trim();
  },
};

export const opencode = {
  name: "opencode",
  api: apis.chat,
  roots: true,
  setup: (servers, url) => ({
    files: {
      ".config/opencode/opencode.json": {
        model: "scripted/model",
        provider: {
          scripted: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${url}/v1`, apiKey: KEY },
            models: { model: {} },
          },
        },
        mcp: mapValues(servers, ({ command, args }) => ({
          type: "local",
          command: [command, ...args],
          timeout: PATIENCE_MS,
        })),
      },
    },
    env: {
      npm_config_offline: "true",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
    },
    command: [installed(`opencode-linux-${process.arch}/bin/opencode`), "run", "Work."],
  }),
  use: (session, server, tool, input) => session.call(`${server}_${tool}`, input),
};
