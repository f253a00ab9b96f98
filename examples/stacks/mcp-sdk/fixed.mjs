// MCP has no key of its own, so the tool takes one as an argument. Both calls carry the same.
import { randomUUID } from "node:crypto";
import { call } from "./call.mjs";

const idempotency_key = randomUUID();
const file = () => call("create_issue", { title: "Fix race", idempotency_key });

console.log(await file().catch(file));
