// When an MCP call fails, the runner asks the model to try again, and the model does.
import { fileIssue, tracker } from "./run.mjs";
import { MCPServerStdio } from "@openai/agents";

await fileIssue(new MCPServerStdio(tracker));
