// V8's block coverage of the watched files, taken where the tests run. It rewrites no code and needs no package.
"use strict";

const { createHash } = require("crypto");
const { subscribe } = require("diagnostics_channel");
const { existsSync, openSync, renameSync, writeFileSync } = require("fs");
const { join } = require("path");
const { fileURLToPath } = require("url");
const { runInThisContext } = require("vm");
const { isMainThread, threadId } = require("worker_threads");
const { watching } = require("./orders.json");

const process = runInThisContext("process"); // a runner's sandbox has only a copy
const { stringify } = JSON; // bound early, as tests may replace it
const DUMPS = join(__dirname, "dumps");
const RESTART_SECONDS = 5; // V8 keeps all that it counts alive, but each start walks the whole heap

const unwatched = new Set(watching?.unwatched);
const texts = new Map(); // the file that holds the text of each script
const children = new Set(); // the processes of the tests that have yet to write their dumps
let log;
let session;
let started;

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

/** Name a test file that the runner has run. Its counts are unknown, unless a worker says that it `watched` it. */
function ran(file) {
  write({ event: "ran", file });
}

function watched(file) {
  write({ event: "watched", file });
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
  if (started === undefined) takeAtExit();
  started = process.uptime();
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
    saveTexts(scripts.filter(({ scriptId }) => !texts.has(scriptId)));
    for (const { scriptId, url, functions } of scripts) {
      write({ event: "script", path: pathOf(url), text: texts.get(scriptId), functions });
    }
    write({ event: "counted", lost: [...children].filter((child) => child.pid).map((child) => child.spawnargs) });
  } catch {
    blind();
  }
}

/** Stay the last listener, as the project's own are code that runs too. */
function takeAtExit() {
  process.on("exit", take).on("newListener", (event, listener) => {
    if (event === "exit" && listener !== take) Promise.resolve().then(() => process.off("exit", take).on("exit", take));
  });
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

/** Save the code that really ran, which holds the map of any transform. That is slow, so processes share it. */
function saveTexts(scripts) {
  const unsaved = scripts.filter(({ scriptId, url, functions }) => {
    const [{ startOffset, endOffset }] = functions[0].ranges;
    const version = startOffset === 0 ? endOffset : `${process.pid}-${threadId}-${scriptId}`;
    const name = createHash("sha256").update(`${url} ${version}`).digest("hex");
    texts.set(scriptId, join(__dirname, `${name}.text`));
    return !existsSync(texts.get(scriptId));
  });
  if (unsaved.length === 0) return;
  post("Debugger.enable");
  for (const { scriptId } of unsaved) {
    const draft = join(__dirname, `${process.pid}-${threadId}.draft`);
    writeFileSync(draft, post("Debugger.getScriptSource", { scriptId }).scriptSource);
    renameSync(draft, texts.get(scriptId));
  }
  post("Debugger.disable");
}

/** For a process that runs its tests and then exits. */
function countUntilExit() {
  if (!session && process.env.NODE_V8_COVERAGE !== DUMPS && start()) expectCounts();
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
    const isDue = process.uptime() - started > RESTART_SECONDS;
    if (isDue || process.send || !isMainThread) take(); // a worker may be killed
    if (isDue) session = void session.disconnect();
    return teardown.apply(this, args);
  };
}

module.exports = {
  blind,
  countUntilExit,
  countUntilTeardown,
  expectCounts,
  leaveToProject,
  ran,
  start,
  take,
  unseen,
  watched,
  watching,
};
