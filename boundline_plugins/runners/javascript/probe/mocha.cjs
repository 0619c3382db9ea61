// mocha: wrap its methods as it is loaded. So the project's own reporter stays, whichever program started it.
"use strict";

const { existsSync, realpathSync } = require("fs");
const Module = require("module");
const { relative, resolve } = require("path");
const { countUntilExit } = require("./coverage.cjs");
const { servesOthers } = require("./mocha-files.cjs");
const { Results } = require("./mocha-results.cjs");
const { mochaWorks, remember } = require("./planted.cjs");
const { claim, cwd, isWanted, literally, narrowed } = require("./report.cjs");

const OLDEST = 9;
const GRACE_MS = 2000;

const { NODE_OPTIONS, BOUNDLINE_NODE_PROBE } = process.env;
const { setTimeout } = globalThis; // bound early, as tests may replace it
const wrapped = new WeakSet();
const unloadable = new Map(); // each file, and its error

let report;
let setupFailure; // of a `--require` file, without which no test file can load
let isCommand = false; // and not a worker, or a script that goes on after the tests
let busy = false; // any other Mocha in this process is then some test's own business

function watch() {
  const load = Module._load;
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    if (!/\/(mocha|run-helpers)(\.c?js)?$/.test(request) || wrapped.has(loaded)) return loaded;
    if (!report && !process.env.BOUNDLINE_NODE_PROBE) return loaded; // another runner's test wants it
    const [, folder] = /(.*\/mocha)\/lib\//.exec(Module._resolveFilename(request, parent)) ?? [];
    if (!folder || !(loaded.prototype?.loadFilesAsync || loaded.handleRequires)) return loaded;
    if (parseInt(require(`${folder}/package.json`).version, 10) < OLDEST) return loaded;
    wrapped.add(loaded);
    if (loaded.handleRequires) wrapCommand(loaded);
    else wrapMocha(loaded, folder);
    return loaded;
  };
}

function wrapCommand(helpers) {
  const { handleRequires, runMocha } = helpers;
  helpers.runMocha = (mocha, options) => {
    isCommand = true;
    return runMocha(mocha, { ...options, watch: false });
  };
  helpers.handleRequires = async (modules = [], ...rest) => {
    report ??= claim("mocha");
    countUntilExit();
    report.support(modules.map(ownFile));
    report.start();
    const plugins = await handleRequires(modules, ...rest).catch((error) => {
      setupFailure = error;
      return {};
    });
    report.end();
    return plugins;
  };
}

function wrapMocha(Mocha, folder) {
  const { loadFilesAsync, run } = Mocha.prototype;

  Mocha.prototype.loadFilesAsync = async function (...args) {
    if (busy) return loadFilesAsync.apply(this, args);
    begin();
    await loadEach(this, () => loadFilesAsync.apply(this, args));
    finish();
  };

  Mocha.prototype.run = function (done = () => {}) {
    if (busy) return run.call(this, done);
    begin();
    const { file = [], ui, reporter } = this.options;
    report.support([file, ui, reporter, configFile()].flat().map(ownFile));
    if (narrowed) this.options.failZero = false;
    if (this.options.parallel && this._runnerClass !== Mocha.Runner) {
      Object.assign(process.env, { NODE_OPTIONS, BOUNDLINE_NODE_PROBE }); // its workers report for themselves
      this.files = this.files.filter(wants);
    }

    const results = new Results(this, (path, title) => command(this, folder, path, title));
    const runner = run.call(this, async (outcome) => {
      for (const [path, tests] of results.byFile()) report.file(path, tests);
      if (!(await mochaWorks(Mocha))) report.muffled();
      finish();
      done(outcome);
      // A test that failed or was left out may not have closed its server, and mocha would wait for ever.
      if (isCommand && (outcome > 0 || narrowed)) setTimeout(() => process.exit(), GRACE_MS).unref();
    });
    if (!runner.isParallelMode()) results.follow(runner);
    for (const [path, error] of unloadable) {
      console.error(`${relative(cwd, path)} did not load:`, error);
      report.file(path, [results.unloadable(path, error)]);
      runner.failures += 1;
    }
    unloadable.clear();
    return runner;
  };
}

function begin() {
  busy = true;
  report ??= claim("mocha");
  countUntilExit();
  report.start();
}

function finish() {
  busy = false;
  report.end();
}

/** Load one file at a time, as mocha itself gives up at the first that throws. */
async function loadEach(mocha, load) {
  const { files, suite } = mocha;
  let isIntact;
  const watchGlobals = () => suite.on("pre-require", () => (isIntact = remember(globalThis)));
  watchGlobals();
  mocha.lazyLoadFiles(true);
  for (const path of files.filter((each) => wants(each) || servesOthers(each, mocha.options))) {
    const lists = [suite.suites, suite.tests, suite._onlySuites, suite._onlyTests];
    const lengths = lists.map((list) => list.length);
    mocha.files = [path];
    try {
      if (setupFailure) throw setupFailure;
      await load();
      if (isIntact?.() === false) report.muffled();
      if (wants(path)) continue;
    } catch (error) {
      unloadable.set(path, error);
      // It may have thrown inside a `describe`, which would then hold every later file's tests.
      suite.removeAllListeners("pre-require").removeAllListeners("require");
      mocha.ui(mocha.options.ui);
      watchGlobals();
    }
    lists.forEach((list, index) => list.splice(lengths[index]));
  }
  mocha.files = files;
}

/** The words that run one file, or the test in it that has this full title. */
function command({ files, options }, folder, path, title) {
  const here = (file) => relative(cwd, resolve(cwd, file));
  const { execArgv } = process;
  const config = configFile();
  return [
    ...(execArgv.length > 0 ? ["node", ...execArgv, here(`${folder}/lib/cli/cli.js`)] : ["npx", "mocha"]),
    ...(config ? [`--config=${config}`] : []),
    ...(options.require ?? []).map((name) => `--require=${name}`),
    ...(options.ui === "bdd" ? [] : [`--ui=${options.ui}`]),
    ...(Number(options.timeout) === 2000 ? [] : [`--timeout=${options.timeout || 0}`]),
    ...["exit", "delay"].filter((name) => options[name]).map((name) => `--${name}`),
    ...files.filter((each) => each === path || servesOthers(each, options)).map(here),
    ...(title === undefined ? [] : [`--grep=^${literally(title)}$`]),
  ];
}

const wants = (path) => !narrowed || (existsSync(path) && isWanted(realpathSync(path)));
const configFile = () => /\0--config[\0=]([^\0]+)/.exec(process.argv.join("\0"))?.[1];

/** The file that mocha loads for this name, unless that is a package's. */
function ownFile(name) {
  try {
    return require.resolve(resolve(cwd, name));
  } catch {
    return undefined;
  }
}

module.exports = { watch };
