// The result of each test of one mocha run, also of those that it never came to.
"use strict";

const { format } = require("util");
const { cwd } = require("./report.cjs");

class Results {
  #tests = new Map(); // in the order of their declaration
  #failure; // the latest

  /** `command` is given a file and a test's full title, and returns the words that run it. */
  constructor(mocha, command) {
    this.mocha = mocha;
    this.command = command;
  }

  follow(runner) {
    this.#expect(this.mocha.suite); // before `.only` drops any
    runner.on("start", () => this.#expect(this.mocha.suite)); // with `--delay`, they are declared by now
    runner.on("pass", (test) => {
      if (this.mocha.options.dryRun) return;
      this.#settle(test, { outcome: "passed", seconds: test.duration / 1000, retried: test.currentRetry() > 0 });
    });
    runner.on("pending", (test) => this.#settle(test, { outcome: "skipped" }));
    runner.on("fail", (runnable, error) => {
      this.#failure = error;
      if (runnable.type === "test") this.#fail(runnable, error);
      else if (runnable.type === "hook") this.#failHook(runnable, error);
    });
    runner.on("end", () => {
      if (runner._abort) this.#failUntried(this.mocha.suite, this.#failure, "mocha stopped early");
    });
  }

  /** A test with no result was left out by `.only` or `--grep`. */
  byFile() {
    const files = new Map();
    for (const [test, result = { outcome: "skipped" }] of this.#tests) {
      if (!test.file) continue;
      if (!files.has(test.file)) files.set(test.file, []);
      const rerun = result.outcome === "failed" ? this.command(test.file, test.fullTitle()) : undefined;
      files.get(test.file).push({ names: test.titlePath(), ...result, rerun });
    }
    return files;
  }

  unloadable(file, error) {
    return { names: [], outcome: "unloadable", ...described(error), rerun: this.command(file) };
  }

  /** Note the suite's tests, and have all of them run, whatever fails. */
  #expect(suite) {
    suite.bail(false);
    for (const test of suite.tests) if (!this.#tests.has(test)) this.#tests.set(test, undefined);
    for (const each of suite.suites) this.#expect(each);
  }

  #settle(test, result) {
    const first = test.retriedTest() ?? test;
    if (this.#tests.get(first)?.outcome !== "failed") this.#tests.set(first, result);
  }

  #fail(test, error, { indirect = false, heading = "" } = {}) {
    const { text, stack } = described(error);
    this.#settle(test, { outcome: "failed", seconds: test.duration / 1000, text: text + heading, stack, indirect });
  }

  /** It fails the test that it ran for, and those that mocha then leaves out. */
  #failHook(hook, error) {
    const name = hook.originalTitle ?? hook.title;
    const isLast = name.startsWith('"after all"');
    const tests = [];
    hook.parent.eachTest((test) => tests.push(test));
    const blamed = isLast ? tests.findLast((test) => test.state && !test.isPending()) : hook.ctx.currentTest;
    if (blamed && !blamed.isPending() && this.#isChosen(blamed)) {
      this.#fail(blamed, error, { indirect: isLast, heading: `\nIn the ${name}.` });
    }
    this.#failUntried(hook.parent, error, `the ${name} failed`);
  }

  #failUntried(suite, error, cause) {
    suite.eachTest((test) => {
      if (test.state || test.isPending() || !this.#isChosen(test)) return;
      this.#fail(test, error, { indirect: true, heading: `\nIt did not run, as ${cause}.` });
    });
  }

  #isChosen(test) {
    const { grep, invert } = this.mocha.options;
    return !grep || grep.test(test.fullTitle()) !== Boolean(invert);
  }
}

function described(error) {
  const text = typeof error?.message === "string" ? `${error.name ?? "Error"}: ${error.message}` : format(error);
  // mocha cuts the working folder from the places in a stack.
  const stack = String(error?.stack ?? "").replace(/^( +at .*?\()(?!\/|node:|file:)/gm, (start) => `${start}${cwd}/`);
  return { text, stack };
}

module.exports = { Results };
