// What the probes share: their orders, and the file that they append results to.
"use strict";

const { openSync, writeFileSync } = require("fs");
const { join } = require("path");
const { hook, only, jestSetup } = require("./orders.json");

const { stringify } = JSON; // bound early, as tests may replace it
const cwd = process.cwd();

/** Make this process the runner. Those that its tests start are not the suite, and must not report as it. */
function claim(runner) {
  const options = (process.env.NODE_OPTIONS || "").replace(hook, "").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  delete process.env.BOUNDLINE_NODE_PROBE;

  const report = openSync(join(__dirname, `${runner}.jsonl`), "a");
  const write = (line) => writeFileSync(report, `${stringify(line)}\n`);
  return {
    start: () => write({ event: "start" }),
    end: () => write({ event: "end" }),
    muffled: () => write({ event: "muffled" }),
    /** The files that serve the tests, such as setup files. */
    support: (files) => write({ event: "support", files: files.flat().filter((file) => typeof file === "string") }),
    /** Each test is {names, outcome, seconds, retried} and, if it went wrong, {text, stack, rerun}. */
    file: (file, tests) => write({ event: "file", file, cwd, options, tests }),
  };
}

const isWanted = (file) => only.length === 0 || only.includes(file);
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

module.exports = { claim, cwd, isWanted, jestSetup, literally, narrowed: only.length > 0 };
