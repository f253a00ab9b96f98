// This task files one issue. Code, not the model, adds the key and keeps the first arguments.
import { fileIssue, tracker } from "./run.mjs";
import { randomUUID } from "node:crypto";
import { MCPServerStdio } from "@openai/agents";

class KeyedServer extends MCPServerStdio {
  /** @type {Record<string, unknown> | undefined} */
  first;

  /** @type {MCPServerStdio["callToolResult"]} */
  callToolResult(name, input, ...rest) {
    if (name === "create_issue") input = this.first ??= { ...input, idempotency_key: randomUUID() };
    return super.callToolResult(name, input, ...rest);
  }
}

await fileIssue(new KeyedServer(tracker));
