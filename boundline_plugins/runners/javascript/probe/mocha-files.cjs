// What one of mocha's files is for, judged without loading it. They all share one process and its globals.
"use strict";

const { existsSync, readFileSync } = require("fs");
const { resolve } = require("path");
const { cwd } = require("./report.cjs");

const TEST = /(?<![\w.$])x?(describe|context|suite|it|specify|test)(\.\w+)?\s*\(/;
// At the top level: a root hook, a global or a variable, a plugin of chai, or an import for its effect.
const SHARED = new RegExp(
  String.raw`^((before|after)(Each)?|(suite)?([sS]etup|[tT]eardown))\(|^(global|globalThis|process\.env)\b.*=` +
    String.raw`|^(\S*chai\S*\.)?use\(|^(\S.*)?\.should\(\)|^(require\(|import )\s*["'][^"']+["']\)?;?\s*$`,
  "m",
);

const texts = new Map();

function text(path) {
  // `--file` may leave out the extension.
  if (!texts.has(path)) texts.set(path, existsSync(path) ? readFileSync(path, "utf8") : "");
  return texts.get(path);
}

/** Whether the tests of other files may need this one to have loaded. */
const servesOthers = (path, { file = [] }) =>
  file.some((each) => resolve(cwd, each) === path) || !TEST.test(text(path)) || SHARED.test(text(path));

module.exports = { servesOthers };
