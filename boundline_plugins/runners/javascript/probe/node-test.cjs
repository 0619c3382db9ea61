// node:test: listen in each test file's own process. A reporter would clash with the command's own.
"use strict";

const { createHook } = require("async_hooks");
const { existsSync, realpathSync } = require("fs");
const { relative } = require("path");
const coverage = require("./coverage.cjs");
const { assertWorks, remember } = require("./planted.cjs");
const { claim, cwd, isWanted, literally, narrowed } = require("./report.cjs");

function watch() {
  const main = process.argv[1];
  if (process.env.NODE_TEST_CONTEXT && main) {
    if (!isWanted(realpathSync(main))) process.exit(0); // a script started it, through `run()`
    coverage.countUntilExit();
    onFirstTest(follow(main));
  } else if (process.execArgv.includes("--test")) {
    // It starts the processes above, unless isolation is off. A run that finds no file has a report too.
    process.env.BOUNDLINE_NODE_FLAGS = JSON.stringify(process.execArgv); // newer versions pass every default on
    if (process.execArgv.some((flag) => flag.includes("test-isolation"))) coverage.countUntilExit();
    onFirstTest((events) => follow()(events));
    if (narrowed) startOnlyWanted();
    process.on("exit", () => claim("node-test"));
  } else if (main && !/\/(node_modules|bin)\//.test(main)) {
    const looksLikeTest = /test|spec/i.test(relative(cwd, main)); // counting would only slow a build down
    if (looksLikeTest) coverage.countUntilExit();
    onFirstTest((events) => {
      if (!looksLikeTest) coverage.blind();
      follow(main)(events);
    });
  }
}

/** Put `true` in the place of each other file's process. Which files there are is known only to Node. */
function startOnlyWanted() {
  const { prototype } = require("child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const isTestFile = options.envPairs.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    const file = options.args.at(-1);
    const isOther = isTestFile && existsSync(file) && !isWanted(realpathSync(file));
    return spawn.call(this, isOther ? { ...options, file: "/usr/bin/env", args: ["env", "true"] } : options);
  };
}

/** Tests are asynchronous resources. The first is the root, which has the stream of events. */
function onFirstTest(listen) {
  let root;
  const hook = createHook({
    init(_id, type, _trigger, test) {
      if (type !== "Test") return;
      root ??= test;
      if (test === root) return;
      hook.disable();
      if (test.constructor.name !== "FileTest") listen(root.reporter);
    },
  }).enable();
}

/**
 * Report the tests when the process exits. Return the function that listens to their events.
 * Without a `main` file, all files run in this process, and each outermost test tells its own.
 */
function follow(main) {
  const report = claim("node-test");
  const assert = require("assert");
  const isIntact = remember(require("node:test"));
  const typed = JSON.parse(process.env.BOUNDLINE_NODE_FLAGS ?? "null") ?? process.execArgv;
  const flags = typed.filter((flag) => !/^--(experimental-)?test(-|$)/.test(flag));
  const command = (file, patterns) => ["node", ...flags, "--test", ...patterns, relative(cwd, file)];
  const finished = [];
  const open = [];
  let pending = 0;
  let crash;

  function result({ chain, error, skipped, seconds }) {
    const names = chain.map((each) => each.name);
    const { isSuite } = chain.at(-1);
    const { file } = chain[0];
    if (!main && error && !error.failureType) return [unloadable(file, error)];
    if (skipped) return [{ names, outcome: "skipped" }];
    if (isSuite && (!error || ["subtestsFailed", "cancelledByParent"].includes(error.failureType))) return [];
    if (!error) return [{ names, seconds, outcome: "passed" }];
    const patterns = chain.filter((each) => !each.isSuite).map(({ name }) => `--test-name-pattern=^${literally(name)}$`);
    const thrown = ["testCodeFailure", "uncaughtException", "unhandledRejection"].includes(error.failureType);
    const outcome = isSuite ? "unloadable" : "failed";
    const failure = { ...described(error.cause ?? error), indirect: !thrown, rerun: command(file, patterns) };
    return [{ names, seconds, outcome, ...failure }];
  }

  const unloadable = (file, cause) => ({ names: [], outcome: "unloadable", ...described(cause), rerun: command(file, []) });

  report.start();
  process.on("uncaughtExceptionMonitor", (error) => (crash = error));
  process.on("exit", (code) => {
    const files = new Map(main ? [[main, []]] : []);
    for (const test of finished) {
      const { file } = test.chain[0];
      if (!files.has(file)) files.set(file, []);
      files.get(file).push(...result(test));
    }
    if (main && (code || process.exitCode) && !files.get(main).some((test) => test.rerun)) {
      files.get(main).push(unloadable(main, crash ?? `Its process exited with status ${code || process.exitCode}.`));
      pending = 0;
    }
    for (const [file, tests] of files) report.file(file, tests);
    if (!assertWorks(assert) || !isIntact()) report.muffled();
    if (pending <= 0) report.end();
  });

  return (events) => {
    const finish = ({ nesting, details, skip, todo }) => {
      pending -= 1;
      open[nesting].isSuite = details.type === "suite";
      const skipped = [skip, todo].some((reason) => reason !== undefined && reason !== false);
      finished.push({ chain: open.slice(0, nesting + 1), error: details.error, skipped, seconds: details.duration_ms / 1000 });
    };
    events.on("test:enqueue", () => (pending += 1));
    events.on("test:start", ({ nesting, name, file }) => (open[nesting] = { name, file: main ?? file }));
    events.on("test:pass", finish).on("test:fail", finish);
  };
}

function described(error) {
  const text = error instanceof Error ? `${error.name}: ${error.message}` : require("util").format(error);
  return { text, stack: String(error?.stack ?? "") };
}

module.exports = { watch };
