// vitest: name a reporter on its command line, which adds to the settings before any test runs.
"use strict";

const { realpathSync, writeFileSync } = require("fs");
const { join, relative } = require("path");
const coverage = require("./coverage.cjs");
const { FAILURES_HIDDEN } = require("./planted.cjs");
const { claim, cwd, isWanted, literally, narrowed } = require("./report.cjs");

const PLANT = 'load("./planted.cjs").plant(vitest, load("node:assert"));';
const COUNT = 'load("./vitest-coverage.cjs").countUntilFileEnds(globalThis.__vitest_worker__);';
const OUTCOMES = { pass: "passed", fail: "failed", skip: "skipped", todo: "skipped" };

function watch() {
  const { argv } = process;
  if (!/\/vitest(\.mjs)?$/.test(argv[1]) || ["bench", "init", "list"].includes(argv[2])) return;
  const shown = argv.some((word) => /^--reporter\b/.test(word)) ? [] : ["--reporter=default"];
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const once = argv.includes("--run") ? [] : ["--run"];
  if (coverage.watching?.isTrial) {
    const others = argv.map((word) => (/^--coverage(\.enabled)?(=true)?$/.test(word) ? "--coverage.clean" : word));
    argv.splice(0, argv.length, ...others);
    shown.push("--coverage.enabled=false");
  }
  argv.splice(end, 0, ...once, ...shown, `--reporter=${join(__dirname, "vitest-reporter.mjs")}`);
}

/** Write a setup file. It lies outside the project, so it must be told where this vitest is. */
function setupFile(name, code) {
  const file = join(__dirname, `vitest-${name}-${process.pid}.mjs`);
  const vitest = join(realpathSync(process.argv[1]), "../dist/index.js");
  const source = `
    import { createRequire } from "node:module";
    import * as vitest from ${JSON.stringify(vitest)};
    const load = createRequire(import.meta.url);
    ${code}`;
  writeFileSync(file, source);
  return file;
}

/** The setup files that have the tests' processes count. */
function countingFiles(config) {
  if (!coverage.watching) return [];
  if (!config.coverage?.enabled || config.coverage.provider === "istanbul") return [setupFile("coverage", COUNT)];
  coverage.leaveToProject();
  return [];
}

/** Run every test, and fail for `.only` or a missing snapshot. */
function makeStrict(config) {
  config.bail = 0;
  config.allowOnly = false;
  if (config.snapshotOptions?.updateSnapshot === "new") config.snapshotOptions.updateSnapshot = "none";
}

class Reporter {
  onInit(vitest) {
    this.vitest = vitest;
    this.report = claim("vitest");
    this.report.start();
    const setup = setupFile("setup", PLANT);
    const counting = countingFiles(vitest.config);
    this.isCounting = counting.length > 0;
    makeStrict(vitest.config);
    for (const { config, vite, server = vite } of vitest.projects) {
      makeStrict(config);
      this.report.support([config.setupFiles, config.globalSetup]);
      coverage.unseen([config.globalSetup, server.config.configFile]);
      if (config.browser?.enabled) {
        coverage.blind();
        continue;
      }
      server.config.server.fs.allow.push(__dirname);
      config.setupFiles = [...counting, ...config.setupFiles, setup];
    }
    if (narrowed) {
      vitest.config.passWithNoTests = true;
      vitest.config.sequence.sequencer = class extends vitest.config.sequence.sequencer {
        sort(files) {
          return super.sort(files.filter((file) => isWanted(file.moduleId ?? file[1])));
        }
      };
    }
  }

  onTestRunEnd() {
    if (this.ended) return;
    this.ended = true;
    const { state, isCancelling } = this.vitest;
    let whole = !isCancelling;
    for (const file of state.getFiles()) {
      if (this.isCounting && !file.meta?.typecheck) coverage.ran(file.filepath);
      const tests = [...this.results(file, [], file.filepath)];
      whole &&= tests.every((test) => test.outcome);
      this.report.file(
        file.filepath,
        tests.filter((test) => test.outcome),
      );
    }
    for (const error of state.getUnhandledErrors()) {
      const file = error?.VITEST_TEST_PATH;
      if (file) this.report.file(file, [{ names: [], outcome: "unloadable", ...this.failure(error, [], file) }]);
    }
    if (whole) this.report.end();
  }

  /** What `onTestRunEnd` was called before vitest 3. */
  onFinished() {
    this.onTestRunEnd();
  }

  /** A test that never finished has no outcome. */
  *results(task, names, file, excused = false) {
    const [error] = task.result?.errors ?? [];
    if (!task.tasks) {
      const outcome = OUTCOMES[task.result?.state] ?? OUTCOMES[task.mode] ?? (excused ? "skipped" : undefined);
      const test = { names, seconds: task.result?.duration / 1000, retried: task.result?.retryCount > 0 };
      if (outcome === "failed") yield { ...test, outcome, ...this.failure(error, names, file) };
      else yield { ...test, outcome: task.fails ? "skipped" : outcome };
      return;
    }
    if (error?.message === FAILURES_HIDDEN) this.report.muffled();
    else if (error) yield { names, outcome: "unloadable", ...this.failure(error, [], file) };
    excused ||= Boolean(error) || OUTCOMES[task.mode] === "skipped";
    for (const each of task.tasks) yield* this.results(each, [...names, each.name], file, excused);
  }

  failure(error, names, file) {
    const { configFile } = (this.vitest.vite ?? this.vitest.server).config;
    const config = configFile && relative(cwd, configFile);
    const places = error?.stacks?.map((place) => `    at ${place.file}:${place.line}:${place.column}`);
    return {
      text: [`${error?.name ?? "Error"}: ${error?.message}`, error?.diff].filter(Boolean).join("\n"),
      stack: places?.join("\n") ?? error?.stack ?? "",
      rerun: [
        ...["npx", "vitest", "run", relative(cwd, file)],
        ...(config && !/^vite(st)?\.config\.\w+$/.test(config) ? [`--config=${config}`] : []),
        ...(names.length > 0 ? ["-t", `${literally(names.join(" "))}$`] : []),
      ],
    };
  }
}

module.exports = { Reporter, watch };
