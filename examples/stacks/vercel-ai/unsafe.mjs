// The SDK never retries a tool, but the model does, and each of its calls has a new id.
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { post } from "../http.mjs";
import { model } from "./model.mjs";

const createIssue = tool({
  inputSchema: z.object({ title: z.string() }),
  execute: (issue, { toolCallId }) => post("/issues", issue, `${process.pid}-${toolCallId}`),
});

const text = await streamText({
  model,
  tools: { createIssue },
  stopWhen: stepCountIs(8),
  prompt: 'Create an issue: {"title": "Fix race"}',
}).text;
console.log(text);
process.exitCode = text === "Done." ? 0 : 1;
