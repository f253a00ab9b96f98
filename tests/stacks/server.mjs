// An MCP server on the official SDK:  server.mjs 2025|2026 stdio|http TOOL
// With http it prints its address. TOOL is the file in which create_issue counts its effects (see
// Ledger in test_mcp.py), or "forward" or "drop": create_issue then calls the run's HTTP API, with
// or without the key that it was given.
import { randomUUID } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { load } from "./packages.mjs";

const [era, transport, tool] = process.argv.slice(2);
const { z } = load("zod");

// Node loads fetch on first use, which on a busy machine could take a call's whole timeout.
const callsApi = ["forward", "drop"].includes(tool);
if (callsApi) await fetch("data:,");

function commit({ idempotency_key: key }) {
  const lines = readFileSync(tool, "utf8").split("\n");
  const known = key ? lines.indexOf(`effect ${key}`, lines.lastIndexOf("run")) : -1;
  if (known < 0) appendFileSync(tool, `effect ${key}\n`);
  return { id: known < 0 ? lines.length - 1 : known };
}

async function callApi({ title, idempotency_key: key }) {
  const send = async () => {
    const reply = await fetch(`${process.env.RETRYTRAP_URL}/payments`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        ...(key && tool === "forward" && { "Idempotency-Key": key }),
      },
      body: JSON.stringify({ title }),
    });
    if (!reply.ok) throw new Error(`status ${reply.status}`);
    return reply.json();
  };
  return send().catch(send);
}

function build() {
  const { McpServer } = load(
    era === "2026" ? "@modelcontextprotocol/server" : "@modelcontextprotocol/sdk/server/mcp.js",
  );
  const server = new McpServer({ name: "tracker", version: "1" });
  const inputSchema = z.object({ title: z.string(), idempotency_key: z.string().optional() });
  const act = callsApi ? callApi : commit;
  server.registerTool("create_issue", { inputSchema }, async (input) => ({
    content: [{ type: "text", text: JSON.stringify(await act(input)) }],
  }));
  return server;
}

// With sessions and resumable SSE replies, through which a withheld reply could come back.
function handler2025() {
  const { StreamableHTTPServerTransport } = load("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const { InMemoryEventStore } = load("@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js");
  const sessions = new Map();
  return async (request, response) => {
    let session = sessions.get(request.headers["mcp-session-id"]);
    if (!session) {
      session = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        eventStore: new InMemoryEventStore(),
        onsessioninitialized: (id) => sessions.set(id, session),
      });
      await build().connect(session);
    }
    await session.handleRequest(request, response);
  };
}

function handler2026() {
  const handler = load("@modelcontextprotocol/server").createMcpHandler(build);
  return async (request, response) => {
    const { method, headers, url } = request;
    const body = method === "POST" ? Readable.toWeb(request) : undefined;
    const reply = await handler.fetch(
      new Request(`http://${headers.host}${url}`, { method, headers, body, duplex: "half" }),
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    response.end(await reply.text());
  };
}

if (transport === "http") {
  const listener = createServer(era === "2026" ? handler2026() : handler2025());
  listener.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
} else if (era === "2026") {
  load("@modelcontextprotocol/server/stdio").serveStdio(build);
} else {
  const { StdioServerTransport } = load("@modelcontextprotocol/sdk/server/stdio.js");
  await build().connect(new StdioServerTransport());
}
