// Validates what the bridge wrote, as noted by tap.js, against the schema of the revision in use.
// As a program, it checks the folder that it is given.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Draft7 from "ajv";
import Draft2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

export const DATA = process.env.MCP_BRIDGE_TEST_DATA;
export const NEEDS_DATA = { skip: !DATA && "MCP_BRIDGE_TEST_DATA is not set" };
export const STATELESS = "2026-07-28";
export const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
const OLDEST_SCHEMA = "2025-06-18";

class Revision {
  static #loaded = {};

  static of(version) {
    Revision.#loaded[version] ??= new Revision(version);
    return Revision.#loaded[version];
  }

  constructor(version) {
    const schema = JSON.parse(readFileSync(join(DATA, "schema", `${version}.json`)));
    this.section = schema.$defs ? "$defs" : "definitions";
    this.types = schema[this.section];
    // The published JSON says "integer" where the normative TypeScript says "number".
    const answer = this.types.ElicitResult.properties.content.additionalProperties;
    (answer.anyOf?.at(-1) ?? answer).type.push("number");
    this.ajv = addFormats(new (schema.$defs ? Draft2020 : Draft7)({ strict: false })).addSchema(schema, "mcp");
  }

  // The member of a union, such as ClientRequest, that has this method.
  typeOf(union, method) {
    const members = this.types[union]?.anyOf?.map((member) => member.$ref.split("/").pop()) ?? [union];
    const type = members.find((name) => this.types[name]?.properties.method.const === method);
    assert.ok(type, `${method} is no ${union}`);
    return type;
  }

  check(type, value) {
    const validate = this.ajv.getSchema(`mcp#/${this.section}/${type}`);
    assert.ok(validate(value), `not a valid ${type}: ${this.ajv.errorsText(validate.errors)}`);
  }
}

function checkMessage(message, request, role, version) {
  // Older revisions occur only as offers that a server refuses.
  const isOlderOffer = message.method === "initialize" && version < OLDEST_SCHEMA;
  const revision = Revision.of(isOlderOffer ? OLDEST_SCHEMA : version);
  const [own, other] = role === "server" ? ["Server", "Client"] : ["Client", "Server"];
  revision.check("JSONRPCMessage", message);
  if (message.method) {
    revision.check(revision.typeOf(own + ("id" in message ? "Request" : "Notification"), message.method), message);
    return;
  }
  assert.ok(request, "no request is waiting for this reply");
  if (message.error) return;
  assert.equal("resultType" in message.result, version === STATELESS, "resultType belongs to one revision");
  let type = revision.typeOf(`${other}Request`, request.method).replace(/Request$/, "Result");
  if (message.result.resultType === "input_required") type = "InputRequiredResult";
  if (request.params?.task && message.result.task) type = "CreateTaskResult";
  revision.check(type in revision.types ? type : "EmptyResult", message.result);
}

export function readTranscript(file) {
  return readFileSync(file, "utf8").split("\n").filter(Boolean).map(JSON.parse);
}

// `role` is the bridge's side of this conversation. Returns how many of its messages were checked.
export function checkTranscript(entries, role) {
  const waiting = new Map();
  // A gateway route is asked without a handshake, so no revision is named.
  let version = OLDEST_SCHEMA;
  let checked = 0;
  for (const { from, text } of entries) {
    if (from !== role && !text.startsWith("{")) continue;
    try {
      const message = JSON.parse(text);
      const handshake = message.method === "initialize" ? message.params : message.result;
      version = message.params?._meta?.[VERSION_KEY] ?? handshake?.protocolVersion ?? version;
      const key = JSON.stringify([(from === role) === Boolean(message.method), message.id]);
      const request = waiting.get(key);
      if (message.method) waiting.set(key, message);
      else waiting.delete(key);
      if (from !== role) continue;
      checkMessage(message, request, role, version);
      checked += 1;
    } catch (error) {
      assert.fail(`as a ${version} ${role}: ${error.message}\n${text.slice(0, 1000)}`);
    }
  }
  return checked;
}

// The bridge is the server in client.wire, and the client in every other transcript.
export function checkFolder(folder) {
  let checked = 0;
  for (const name of readdirSync(folder).filter((name) => name.endsWith(".wire"))) {
    checked += checkTranscript(readTranscript(join(folder, name)), name === "client.wire" ? "server" : "client");
  }
  assert.ok(checked > 0, "the taps saw nothing from the bridge");
  return `${checked} messages match the schema`;
}

if (process.argv[1] === import.meta.filename) console.log(checkFolder(process.argv[2]));
