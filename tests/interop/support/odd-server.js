// Usage: odd-server.js SEED. A stdio server whose lists are random, and wrong in every way that servers' lists are.
import { createInterface } from "node:readline";

const ITEMS_PER_LIST = 200;
let state = Number(process.argv[2]);

function below(bound) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * bound);
}

const pick = (choices) => choices[below(choices.length)];
const some = (max, make) => Array.from({ length: below(max + 1) }, make);
const oneOf =
  (...choices) =>
  () =>
    pick(choices);

// JSON.stringify cannot write these, so they stand in as strings.
const RAW = { HUGE: "1e999", LONG: "9".repeat(5000), DEEP: "[".repeat(300) + "]".repeat(300) };
const junk = oneOf(null, null, true, false, 0, -1, 1.5, "", "x", "\ud83d", [], [null], {}, ...Object.keys(RAW));
const orJunk = (make) => (below(10) ? make() : junk());
const listOf = (make) => () => some(3, () => orJunk(make));
const text = oneOf("a", "b", "查询", "😀", "cut \ud83d", "\udc00");
const flag = oneOf(true, false);
const number = oneOf(0, 1, 7, 0.5, -3, 1e21);

// An object with a few of these fields.
function record(fields, max = 3) {
  const keys = some(max, () => pick(Object.keys(fields)));
  return Object.fromEntries(keys.map((key) => [key, orJunk(fields[key])]));
}

const PATTERN_PIECES = String.raw`a z 0 - - . ^ $ | * + ? ( ) (a) (?: (?= (?=a) (?<! (?i) (?P<y>a) (?<y>a) [ [ ] ] [^
  [a-z] [z-a] { } {2} {2,} {3,1} {,2} \ \d \w \b \- \_ \. \/ \1 \Z \p{L} \x41 \u4e00 \ud83d 查 😀`.split(/\s+/);
const pattern = () => some(6, () => pick(PATTERN_PIECES)).join("");
const type = oneOf("object", "array", "string", "integer", "null", "long");
const parameter = oneOf("a", "a", "a", "b", "b", "type", "id", "$ref", "$id", "__proto__", "ids[]", "\ud83d");
const dialect = oneOf(
  "http://json-schema.org/draft-04/schema#",
  "http://json-schema.org/draft-07/schema#",
  "https://json-schema.org/draft/2020-12/schema",
);
const keywords = (names, make) => Object.fromEntries(names.split(" ").map((name) => [name, make]));
const named = (name, make) => () => Object.fromEntries(some(2, () => [name(), orJunk(make)]));

function schema(depth) {
  if (depth === 0) return pick([{}, { type: type() }, { pattern: pattern() }]);
  const child = () => schema(depth - 1);
  return record({
    type: () => (below(3) ? type() : some(2, type)),
    pattern,
    required: listOf(parameter),
    format: oneOf("date", "int64", "unheard-of", "constructor", "__proto__"),
    $ref: oneOf("#", "#/$defs/a", "#/$defs", "#/properties", "#/properties/a", "#/anyOf/0", "#a", "other.json"),
    $schema: dialect,
    patternProperties: named(pattern, child),
    ...keywords("properties $defs", named(parameter, child)),
    ...keywords("items additionalProperties propertyNames not if x-more example default const", child),
    ...keywords("anyOf oneOf allOf prefixItems enum examples", listOf(child)),
    ...keywords("minimum exclusiveMinimum multipleOf maxLength", number),
    ...keywords("nullable uniqueItems $async", flag),
    ...keywords("description id $id $anchor", text),
  });
}

function root() {
  const members = named(parameter, () => schema(below(2)));
  return { type: "object", properties: members(), $defs: { a: schema(1) }, ...(below(2) ? schema(2) : {}) };
}

const icon = () => ({
  src: orJunk(text),
  ...record({ mimeType: text, sizes: listOf(text), theme: oneOf("dark", "blue") }),
});
const common = { title: text, description: text, icons: listOf(icon), _meta: named(text, junk), "x-\ud83d": junk };
const lastModified = () =>
  pick(["2024-02-29", "2025-02-29", "2025-13-01"]) +
  pick(["", "T10:00", "T10:00:00", "T23:59:59.123", "T24:00:00", "T10:00:60"]) +
  pick(["", "Z", "Z", "+08:00", "+0800", "-25:00"]);
const resource = {
  ...common,
  mimeType: text,
  size: number,
  annotations: () => record({ audience: listOf(oneOf("user", "robot")), priority: number, lastModified }),
};
const tool = {
  ...common,
  annotations: () => record({ title: text, readOnlyHint: flag, openWorldHint: flag }),
  execution: () => record({ taskSupport: oneOf("optional", "never") }),
};
const argument = () => ({ name: orJunk(text), ...record({ title: text, description: text, required: flag }) });

function list(key, makeFields) {
  const item = (at) => ({ name: orJunk(text), [key]: orJunk(() => `item${at}`), ...makeFields() });
  return Array.from({ length: ITEMS_PER_LIST }, (_, at) => orJunk(() => item(at)));
}

const results = {
  initialize: {
    protocolVersion: "2025-11-25",
    capabilities: { tools: {}, prompts: {}, resources: {} },
    serverInfo: { name: "odd", version: "1" },
  },
  "tools/list": {
    tools: list("name", () => ({ inputSchema: orJunk(root), outputSchema: orJunk(root), ...record(tool) })),
  },
  "prompts/list": { prompts: list("name", () => record({ ...common, arguments: listOf(argument) })) },
  "resources/list": { resources: list("uri", () => record(resource)) },
  "resources/templates/list": { resourceTemplates: list("uriTemplate", () => record(resource)) },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  const body = results[method] ? { result: results[method] } : { error: { code: -32601, message: "No such method" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }).replace(/"(HUGE|LONG|DEEP)"/g, (_, name) => RAW[name]));
}
