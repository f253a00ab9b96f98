// The key is part of the state, so every run of the node sends the same one.
import "../offline.mjs";
import { randomUUID } from "node:crypto";
import { Annotation, START, StateGraph } from "@langchain/langgraph";
import { post } from "../http.mjs";

const State = Annotation.Root({ title: Annotation(), key: Annotation(), issue: Annotation() });

const graph = new StateGraph(State)
  .addNode("file", async ({ title, key }) => ({ issue: await post("/issues", { title }, key) }), {
    retryPolicy: { maxAttempts: 3 },
  })
  .addEdge(START, "file")
  .compile();

console.log(await graph.invoke({ title: "Fix race", key: randomUUID() }));
