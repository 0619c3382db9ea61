// vitest's workers: take the counts after each test file, as a worker is killed when it has run its last.
"use strict";

// The `vm` pools load this anew for each file. Two counters in one thread would never agree which is last at its exit.
const outside = require("vm").runInThisContext("process");
const coverage = (outside[Symbol.for(__filename)] ??= require("./coverage.cjs"));

const ENDS = ["pass", "fail", "skip", "todo"];
const CRASHES_IN_CONTEXTS = parseInt(outside.versions.node, 10) < 22; // with a segmentation fault, while it counts
const wrapped = new WeakSet();
const files = new Set(); // the ids of their tasks

/**
 * Listen for the worker to report the file's result. A hook would not do: none runs in a file that is skipped
 * or fails to load, and the project's own cleanups may come after it. If no report is seen, the counts stay expected.
 */
function countUntilFileEnds(worker) {
  if (CRASHES_IN_CONTEXTS && /^vm/.test(worker?.ctx?.pool)) return coverage.blind();
  coverage.start();
  coverage.expectCounts();
  if (!worker?.rpc) return;
  // vitest 5 leaves the source maps out of the scripts, unless it expects a debugger.
  if (worker.config?.inspector) worker.config.inspector.openInMainProcess = true;
  if (wrapped.has(worker.rpc)) return;
  const { rpc } = worker;
  const listeners = {
    __proto__: null,
    onCollected(tasks, ...rest) {
      // Test files that share a worker run the setup file only once, and all report here.
      for (const { id, filepath } of tasks) {
        files.add(id);
        coverage.watched(filepath);
      }
      coverage.expectCounts();
      return rpc.onCollected(tasks, ...rest);
    },
    onTaskUpdate(updates, ...rest) {
      if (updates.some(([id, result]) => files.has(id) && ENDS.includes(result?.state))) coverage.take();
      return rpc.onTaskUpdate(updates, ...rest);
    },
  };
  worker.rpc = new Proxy(rpc, { get: (_, name) => listeners[name] ?? rpc[name] });
  wrapped.add(worker.rpc);
}

module.exports = { countUntilFileEnds };
