// retryPolicy runs the whole node again, so a key made inside the node is new each time.
import "../offline.mjs";
import { randomUUID } from "node:crypto";
import { Annotation, START, StateGraph } from "@langchain/langgraph";
import { post } from "../http.mjs";

const State = Annotation.Root({ title: Annotation(), issue: Annotation() });

const graph = new StateGraph(State)
  .addNode("file", async ({ title }) => ({ issue: await post("/issues", { title }, randomUUID()) }), {
    retryPolicy: { maxAttempts: 3 },
  })
  .addEdge(START, "file")
  .compile();

console.log(await graph.invoke({ title: "Fix race" }));
