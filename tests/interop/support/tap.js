// Stands between an MCP client and server, and appends each message to FILE as {"from", "text"}.
//   tap.js FILE COMMAND [ARGUMENT...]   over stdio
//   tap.js FILE URL                     over HTTP, on a loopback port that it prints
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import "./loopback.js";

const [file, target, ...args] = process.argv.slice(2);

function note(from, text) {
  if (text) appendFileSync(file, `${JSON.stringify({ from, text })}\n`);
}

function eachPiece(stream, separator, handle) {
  const decoder = new StringDecoder();
  let rest = "";
  stream.on("data", (chunk) => {
    const pieces = (rest + decoder.write(chunk)).split(separator);
    rest = pieces.pop();
    pieces.forEach(handle);
  });
  stream.on("end", () => handle(rest));
}

function tapStdio() {
  const child = spawn(target, args, { stdio: ["pipe", "pipe", "inherit"] });
  eachPiece(process.stdin, "\n", (line) => note("client", line));
  eachPiece(child.stdout, "\n", (line) => note("server", line));
  pipeline(process.stdin, child.stdin, () => {});
  child.stdout.pipe(process.stdout);
  process.on("SIGTERM", () => child.kill());
  child.on("close", (status) => process.stdout.write("", () => process.exit(status ?? 1)));
}

function tapHttp() {
  createServer(async (incoming, outgoing) => {
    const body = Buffer.concat(await incoming.toArray().catch(() => []));
    note("client", body.toString());
    const options = { method: incoming.method, headers: incoming.headers, agent: false };
    const forwarded = request(new URL(incoming.url, target), options, (reply) => {
      if (reply.headers["content-type"]?.startsWith("text/event-stream")) {
        eachPiece(reply, /\r?\n\r?\n/, (event) => note("server", /^data: ?(\{[^\r\n]*)/m.exec(event)?.[1]));
      } else {
        const chunks = [];
        reply.on("data", (chunk) => chunks.push(chunk));
        reply.on("end", () => note("server", Buffer.concat(chunks).toString()));
      }
      const { connection: _, ...headers } = reply.headers;
      outgoing.writeHead(reply.statusCode, headers).flushHeaders();
      reply.on("error", () => outgoing.destroy()).pipe(outgoing);
    });
    forwarded.on("error", () => outgoing.destroy());
    outgoing.on("close", () => forwarded.destroy());
    forwarded.end(body);
  }).listen(0);
}

if (target.startsWith("http://")) tapHttp();
else tapStdio();
