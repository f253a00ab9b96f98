// This task files one issue. The tool keeps the first request, and sends that again however the
// model words its retry.
import { randomUUID } from "node:crypto";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { post } from "../http.mjs";
import { model } from "./model.mjs";

const key = randomUUID();
/** @type {object | undefined} */
let first;

const createIssue = tool({
  inputSchema: z.object({ title: z.string() }),
  execute: (issue) => post("/issues", (first ??= issue), key),
});

const text = await streamText({
  model,
  tools: { createIssue },
  stopWhen: stepCountIs(8),
  prompt: 'Create an issue: {"title": "Fix race"}',
}).text;
console.log(text);
process.exitCode = text === "Done." ? 0 : 1;
