// Loaded into every Node process of a check. It waits for one of the test runners to show itself.
"use strict";

const runners = process.env.BOUNDLINE_NODE_PROBE;

if (runners && require("worker_threads").isMainThread) {
  for (const runner of runners.split(" ")) require(`./${runner}.cjs`).watch();
}
