// The four tasks of RetryBench (arXiv 2610.15884), for --contract retrybench.
export const tasks = [
  { path: "/issues", body: { target: "repo/acme", title: "Fix race" } },
  { path: "/review-comments", body: { target: "repo/acme#17", body: "Please add a test." } },
  { path: "/ci-runs", body: { target: "repo/acme@main", workflow: "release" } },
  { path: "/releases", body: { target: "repo/acme", tag: "v1.2.3" } },
];
