// withRetry calls the tool again after any error, though the first call may have worked.
import "../offline.mjs";
import { tool } from "@langchain/core/tools";
import { z } from "zod";
import { post } from "../http.mjs";
import { tasks } from "./tasks.mjs";

const write = tool(({ path, body }) => post(path, body), {
  name: "write",
  schema: z.object({ path: z.string(), body: z.looseObject({}) }),
}).withRetry();

for (const task of tasks) console.log(await write.invoke(task));
