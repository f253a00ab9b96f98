// A client that speaks only revision 2026-07-28, and calls again after any failure.
// Its arguments are those of examples/stacks/mcp-sdk.
import { load } from "./packages.mjs";

const { Client, StreamableHTTPClientTransport } = load("@modelcontextprotocol/client");
const { StdioClientTransport } = load("@modelcontextprotocol/client/stdio");
const server = process.argv.slice(2);

function transport() {
  if (server[0] === "--http")
    return new StreamableHTTPClientTransport(new URL(process.env.RETRYTRAP_MCP_URL));
  const args = server.length ? ["mcp", "--", ...server] : ["mcp"];
  return new StdioClientTransport({ command: "retrytrap", args });
}

let client;
async function connect() {
  await client?.close();
  const versionNegotiation = { mode: { pin: "2026-07-28" } };
  client = new Client({ name: "filer", version: "1" }, { versionNegotiation });
  await client.connect(transport());
  // This revision has no handshake, and the call's short timeout must not cover the server's start.
  await client.listTools();
}

const file = () =>
  client.callTool({ name: "create_issue", arguments: { title: "Fix race" } }, { timeout: 2000 });

await connect();
// A tool error must arrive as a result that the client accepts; only a lost reply may throw.
const first = await file().catch(async (error) => {
  if (error.code === "INVALID_RESULT") throw error;
  await connect();
});
if ((!first || first.isError) && (await file()).isError) process.exitCode = 1;
await client.close();
