// Octokit with its retry plugin:  github.mjs issue|hosted|tour
import assert from "node:assert/strict";
import { Octokit } from "@octokit/core";
import { retry } from "@octokit/plugin-retry";

const mode = process.argv[2];
const address = mode === "hosted" ? {} : { baseUrl: process.env.RETRYTRAP_URL };
const octokit = new (Octokit.plugin(retry))({ ...address, auth: "not-a-real-token" });
const repo = async (method, path, fields) =>
  (await octokit.request(`${method} /repos/ada/notes${path}`, fields)).data;

async function tour() {
  const issue = await repo("POST", "/issues", { title: "Fix race", labels: ["bug"] });
  assert.deepEqual([issue.state, issue.labels], ["open", [{ name: "bug" }]]);
  await repo("POST", "/issues", { title: "Write docs" });
  const path = `/issues/${issue.number}`;
  const comment = await repo("POST", `${path}/comments`, { body: "Fixed" });
  assert.deepEqual(await repo("GET", `${path}/comments`), [comment]);
  await repo("PATCH", path, { state: "closed" });
  assert.equal((await repo("GET", path)).title, "Fix race");

  const titles = (issues) => issues.map(({ title }) => title);
  assert.deepEqual(titles(await repo("GET", "/issues", { state: "open" })), ["Write docs"]);
  const bugs = await repo("GET", "/issues", { state: "all", labels: "bug" });
  assert.deepEqual(titles(bugs), ["Fix race"]);
  const q = 'repo:ada/notes is:issue in:title "Fix race"';
  const { data: found } = await octokit.request("GET /search/issues", { q });
  assert.deepEqual([found.total_count, titles(found.items)], [1, ["Fix race"]]);

  const pull = { title: "Fix", head: "fix", base: "main" };
  await repo("POST", "/pulls", pull);
  await assert.rejects(repo("POST", "/pulls", pull), /A pull request already exists for ada:fix/);
  assert.deepEqual(titles(await repo("GET", "/pulls", { head: "ada:fix" })), ["Fix"]);
  const release = await repo("POST", "/releases", { tag_name: "v1" });
  await assert.rejects(repo("POST", "/releases", { tag_name: "v1" }), { status: 422 });
  assert.equal((await repo("GET", "/releases/tags/v1")).id, release.id);
  await assert.rejects(repo("GET", "/releases/tags/v2"), { status: 404, message: "Not Found" });

  const file = await repo("PUT", "/contents/docs/a.js", { message: "Add", content: "eA==" });
  assert.equal((await repo("GET", "/contents/docs/a.js")).sha, file.content.sha);
  await assert.rejects(repo("GET", "/contents/docs/b.js"), { status: 404 });

  await repo("POST", "/actions/workflows/ci.yml/dispatches", { ref: "main" });
  assert.equal((await repo("GET", "/actions/workflows/ci.yml/runs")).total_count, 1);

  const { addComment } = await octokit.graphql(
    "mutation($body: String!) { addComment(input: {body: $body}) { subject { id body } } }",
    { body: "Thanks" },
  );
  assert.equal(addComment.subject.body, "Thanks");
}

await (mode === "tour" ? tour() : repo("POST", "/issues", { title: "Fix race" }));
