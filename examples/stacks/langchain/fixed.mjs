// The key is made outside withRetry and passed in, so each retry carries it.
import "../offline.mjs";
import { randomUUID } from "node:crypto";
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { post } from "../http.mjs";
import { tasks } from "./tasks.mjs";

const write = tool(({ path, body, key }) => post(path, body, key), {
  name: "write",
  schema: z.object({ path: z.string(), body: z.looseObject({}), key: z.string() }),
}).withRetry();

for (const task of tasks) console.log(await write.invoke({ ...task, key: randomUUID() }));
