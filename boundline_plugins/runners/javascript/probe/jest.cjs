// jest: add to its settings once it has read them, whichever program started it.
"use strict";

const Module = require("module");
const { dirname, join, relative } = require("path");
const coverage = require("./coverage.cjs");
const { FAILURES_HIDDEN } = require("./planted.cjs");
const { claim, cwd, isWanted, jestSetup, literally, narrowed } = require("./report.cjs");

// Run once, and fail for a missing snapshot instead of writing it.
const UNATTENDED = { ci: true, watch: false, watchAll: false };

let report;
let rerun;

function watch() {
  const load = Module._load;
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    if (request !== "jest-config" || !parent?.filename?.includes("/@jest/core/")) return loaded;
    const readConfigs = async (argv, ...rest) =>
      adjusted(await loaded.readConfigs({ ...argv, ...UNATTENDED }, ...rest), argv);
    return Object.create(loaded, { readConfigs: { value: readConfigs } });
  };
}

function adjusted({ globalConfig, configs, ...rest }, argv) {
  if (argv.showConfig || argv.clearCache || argv.listTests) return { globalConfig, configs, ...rest };
  report ??= claim("jest");
  report.support([globalConfig.globalSetup]);
  for (const each of configs) {
    const { setupFiles, setupFilesAfterEnv, globalSetup, resolver, testEnvironment, transform } = each;
    report.support([setupFiles, setupFilesAfterEnv, globalSetup, resolver, testEnvironment, transform.map((t) => t[1])]);
  }
  const config = argv.config && !argv.config.startsWith("{") ? [`--config=${argv.config}`] : [];
  const flags = process.execArgv.length > 0;
  rerun = [...(flags ? ["node", ...process.execArgv, relative(cwd, process.argv[1])] : ["npx", "jest"]), ...config];
  if (narrowed && globalConfig.testSequencer.includes("/@jest/test-sequencer/")) {
    require(globalConfig.testSequencer).default.prototype.sort = (tests) => tests.filter((t) => isWanted(t.path));
  }
  const watched = watchCoverage(globalConfig, configs);
  const ours = literally(dirname(jestSetup));
  return {
    ...rest,
    globalConfig: {
      ...globalConfig,
      ...watched,
      bail: 0,
      passWithNoTests: narrowed || globalConfig.passWithNoTests,
      reporters: [[__filename, {}], ...(globalConfig.reporters ?? [["default", {}]])],
    },
    configs: configs.map((each) => ({
      ...each,
      setupFiles: [join(dirname(jestSetup), "jest-coverage.cjs"), ...each.setupFiles],
      setupFilesAfterEnv: [...each.setupFilesAfterEnv, jestSetup],
      coveragePathIgnorePatterns: [...each.coveragePathIgnorePatterns, ours],
      transformIgnorePatterns: [...each.transformIgnorePatterns, ours],
    })),
  };
}

/** Have the tests' processes count. Return the settings to change for that. */
function watchCoverage(globalConfig, configs) {
  if (!coverage.watching) return {};
  for (const { globalSetup, globalTeardown, testEnvironment, transform = [] } of [globalConfig, ...configs]) {
    coverage.unseen([globalSetup, globalTeardown, testEnvironment, transform.map((t) => t[1])]);
  }
  const { isTrial } = coverage.watching;
  if (globalConfig.collectCoverage && globalConfig.coverageProvider === "v8" && !isTrial) coverage.leaveToProject();
  else process.env.BOUNDLINE_JEST_COVERAGE = require.resolve("./coverage.cjs");
  return isTrial ? { collectCoverage: false } : {};
}

class Reporter {
  static watch = watch;

  onRunStart() {
    report.start();
  }

  onTestFileResult(_, { testFilePath, testResults, testExecError, failureMessage }) {
    const command = [...rerun, "--runTestsByPath", relative(cwd, testFilePath)];
    const tests = testResults.map(({ ancestorTitles, title, fullName, status, failing, failureMessages, ...run }) => {
      const test = { names: [...ancestorTitles, title], seconds: run.duration / 1000, retried: run.invocations > 1 };
      if (status !== "failed") return { ...test, outcome: status === "passed" && !failing ? "passed" : "skipped" };
      const [text = ""] = failureMessages;
      return { ...test, outcome: "failed", text, stack: text, rerun: [...command, "-t", `^${literally(fullName)}$`] };
    });
    if (testExecError) {
      const stack = testExecError.stack || "";
      const text = testExecError.message || stack || failureMessage || "";
      if (stack.includes(FAILURES_HIDDEN)) report.muffled();
      else tests.push({ names: [], outcome: "unloadable", text, stack, rerun: command });
    }
    report.file(testFilePath, tests);
  }

  onRunComplete(_, { wasInterrupted, runExecError }) {
    if (!wasInterrupted && !runExecError) report.end();
  }
}

module.exports = Reporter;
