// Calls once, with a key that it keeps on disk or in memory:  crashing_client.mjs WHERE SERVER...
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

const [where] = process.argv.splice(2, 1);
const { call } = await import("../../examples/stacks/mcp-sdk/call.mjs");
const path = `${process.env.RETRYTRAP_SCRATCH}/key`;

if (where === "memory" || !existsSync(path)) writeFileSync(path, randomUUID());
await call("create_issue", { title: "Fix race", idempotency_key: readFileSync(path, "utf8") });
