import "../offline.mjs";
import { Agent, run, setOpenAIAPI, setTracingDisabled } from "@openai/agents";

if (!process.env.OPENAI_BASE_URL)
  throw new Error("start this with: retrytrap model repeat -- node ...");
setOpenAIAPI("chat_completions");
setTracingDisabled(true);

// With nothing after "mcp", retrytrap serves its mock. For your server: ["mcp", "--", "node", ...].
export const tracker = {
  command: "retrytrap",
  args: ["mcp"],
  timeout: 2000,
  clientSessionTimeoutSeconds: 60,
};

/** @param {import("@openai/agents").MCPServer} server */
export async function fileIssue(server) {
  await server.connect();
  const agent = new Agent({ name: "filer", model: "scripted", mcpServers: [server] });
  const { finalOutput } = await run(agent, 'Create an issue: {"title": "Fix race"}');
  await server.close();
  console.log(finalOutput);
  process.exitCode = finalOutput === "Done." ? 0 : 1;
}
