// One tool call on a new connection. The script's arguments say where to:
//   (none)       the mock, on stdio
//   SERVER...    that server, on stdio
//   --http       the run's Streamable HTTP endpoint
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const server = process.argv.slice(2);

function transport() {
  if (server[0] === "--http")
    return new StreamableHTTPClientTransport(new URL(process.env.RETRYTRAP_MCP_URL ?? ""));
  const args = server.length ? ["mcp", "--", ...server] : ["mcp"];
  return new StdioClientTransport({ command: "retrytrap", args });
}

/**
 * @param {string} name
 * @param {Record<string, unknown>} input
 */
export async function call(name, input) {
  const client = new Client({ name: "filer", version: "1" });
  await client.connect(transport());
  try {
    const result = await client.callTool({ name, arguments: input }, undefined, { timeout: 2000 });
    if (result.isError) throw new Error(JSON.stringify(result.content));
    return result.content;
  } finally {
    await client.close();
  }
}
