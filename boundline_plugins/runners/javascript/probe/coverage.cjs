// V8's block coverage of the watched files, taken where the tests run. It rewrites no code and needs no package.
"use strict";

const { subscribe } = require("diagnostics_channel");
const { openSync, writeFileSync } = require("fs");
const { join } = require("path");
const { fileURLToPath } = require("url");
const { runInThisContext } = require("vm");
const { threadId } = require("worker_threads");
const { watching } = require("./orders.json");

const process = runInThisContext("process"); // a runner's sandbox has only a copy
const { stringify } = JSON; // bound early, as tests may replace it
const DUMPS = join(__dirname, "dumps");

const unwatched = new Set(watching?.unwatched);
const described = new Set(); // the scripts whose text is in the log
const children = new Set(); // the processes of the tests that have yet to write their dumps
let log;
let session;

function write(line) {
  log ??= openSync(join(__dirname, `${process.pid}-${threadId}.coverage`), "a");
  writeFileSync(log, `${stringify(line)}\n`);
}

/** Say that the project takes V8's counts itself. Whoever takes them resets them, so ours need another run. */
function leaveToProject() {
  if (watching) write({ event: "taken" });
}

/** Say that some tests run where nothing can be counted. */
function blind() {
  if (watching) write({ event: "blind" });
}

/** Name files that run outside the tests' processes, where nothing is counted. */
function unseen(files) {
  if (watching) write({ event: "unseen", files: files.flat().filter((file) => typeof file === "string") });
}

function post(method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => (answer = error ?? result)); // it answers at once
  if (answer instanceof Error) throw answer;
  return answer;
}

/** Start counting, before any of the project's code is compiled. Return whether that is possible. */
function start() {
  if (!watching || session) return Boolean(session);
  const dumps = process.env.NODE_V8_COVERAGE;
  if (dumps && dumps !== DUMPS && !watching.isTrial) return void write({ event: "shared", dumps });
  try {
    session = new (require("inspector").Session)();
    session.connect();
    post("Profiler.enable");
    post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  } catch {
    session = undefined;
    return void blind();
  }
  process.env.NODE_V8_COVERAGE = DUMPS; // Node passes it on to every process and thread that the tests start
  return true;
}

subscribe?.("child_process", ({ process: child }) => {
  if (!session) return;
  children.add(child);
  child.once("exit", (_, signal) => signal || children.delete(child));
});

/** Say that tests are running, whose counts are still to be taken. */
function expectCounts() {
  if (session) write({ event: "running" });
}

function take() {
  if (!session) return;
  try {
    const scripts = post("Profiler.takePreciseCoverage").result.filter(isWanted);
    const texts = textsOf(scripts.filter(({ scriptId }) => !described.has(scriptId)));
    for (const { scriptId, url, functions } of scripts) {
      write({ event: "script", id: scriptId, path: pathOf(url), text: texts.get(scriptId), functions });
      described.add(scriptId);
    }
    write({ event: "counted", lost: [...children].filter((child) => child.pid).map((child) => child.spawnargs) });
  } catch {
    blind();
  }
}

/** V8 keeps all that it counts alive, so a process that goes on to other files must stop in between. */
function stop() {
  take();
  session?.disconnect();
  session = undefined;
}

function pathOf(url) {
  return url.startsWith("file:///") ? fileURLToPath(url) : url.replace(/\?.*/, "");
}

/** Whether a script is a watched file, or may be a build of one. */
function isWanted({ url }) {
  if (url.includes("/node_modules/")) return false;
  const path = pathOf(url);
  return path.startsWith(watching.root) && !unwatched.has(path.slice(watching.root.length));
}

/** The code that really ran, which holds the source map of any transform. */
function textsOf(scripts) {
  if (scripts.length === 0) return new Map();
  post("Debugger.enable");
  const texts = scripts.map(({ scriptId }) => [scriptId, post("Debugger.getScriptSource", { scriptId }).scriptSource]);
  post("Debugger.disable");
  return new Map(texts);
}

/** For a process that runs its tests and then exits. */
function countUntilExit() {
  if (session || process.env.NODE_V8_COVERAGE === DUMPS || !start()) return;
  expectCounts();
  process.on("exit", take);
}

/** For jest, which has loaded its runtime in this process by now, and tears that down after each file. */
function countUntilTeardown() {
  const runtime = Object.keys(require.cache).find((file) => file.endsWith("/jest-runtime/build/index.js"));
  if (!runtime) return blind();
  if (!start()) return;
  expectCounts();
  const { prototype } = require(runtime).default;
  const { teardown } = prototype;
  prototype.teardown = function (...args) {
    prototype.teardown = teardown;
    stop();
    return teardown.apply(this, args);
  };
}

module.exports = { blind, countUntilExit, countUntilTeardown, expectCounts, leaveToProject, start, take, unseen, watching };
