// Assertions that must fail. They are made beside each file's tests, once the source has had its say.
"use strict";

const FAILURES_HIDDEN = "Boundline planted an assertion that must fail, and it did not.";

function throws(attempt) {
  try {
    attempt();
  } catch {
    return true;
  }
  return false;
}

function assertWorks(assert) {
  return [assert, assert.strict].every(
    (each) =>
      throws(() => each.ok(false, "planted")) &&
      throws(() => each.throws(() => {})) &&
      throws(() => each.match("a", /b/)) &&
      ["equal", "strictEqual", "deepEqual", "deepStrictEqual"].every((name) => throws(() => each[name](1, 2))),
  );
}

function expectWorks(expect) {
  return (
    throws(() => expect(() => {}).toThrow()) &&
    throws(() => expect(false).toBeTruthy()) &&
    throws(() => expect([1]).toContain(2)) &&
    throws(() => expect("a").toMatch(/b/)) &&
    throws(() => expect({ a: 1 }).toMatchObject({ a: 2 })) &&
    ["toBe", "toEqual", "toStrictEqual", "toBeCloseTo"].every((name) => throws(() => expect(1)[name](2)))
  );
}

function chaiWorks({ assert, expect }) {
  return (
    throws(() => expect(() => {}).to.throw()) &&
    throws(() => expect(false).to.be.true) &&
    throws(() => expect([1]).to.include(2)) &&
    ["equal", "eql"].every((name) => throws(() => expect(1).to[name](2))) &&
    ["equal", "strictEqual", "deepEqual"].every((name) => throws(() => assert[name](1, 2)))
  );
}

/** Run a failing test beside mocha's own, and try the assertions of Node and of the project's chai. */
async function mochaWorks({ Context, Runner, Suite, Test }) {
  const suite = new Suite("", new Context(), true);
  const test = new Test("planted", () => {
    throw new Error("planted");
  });
  test.file = __filename;
  const runner = new Runner(suite.addTest(test));
  let failed = false;
  runner.on("fail", () => (failed = true));
  await new Promise((resolve) => runner.run(resolve));
  runner.dispose();
  const chai = await projectsChai();
  return failed && assertWorks(require("assert")) && (!chai || chaiWorks(chai));
}

async function projectsChai() {
  try {
    const chai = await import(require("url").pathToFileURL(require.resolve("chai", { paths: [process.cwd()] })));
    return chai.default ?? chai;
  } catch {
    return undefined; // it has none
  }
}

/** A function that says whether `holder` still declares tests as it does now. */
function remember(holder) {
  const before = ["test", "it", "describe"].map((name) => [name, holder[name]]);
  return () => before.every(([name, declare]) => typeof declare !== "function" || holder[name] === declare);
}

/** For a setup file of jest or vitest. */
function plant({ beforeAll, afterAll, expect }, assert) {
  const isIntact = remember(globalThis);
  const isGlobal = globalThis.expect === expect;
  let intact = true;
  beforeAll(() => {
    intact = isIntact();
  });
  afterAll(() => {
    if (!(intact && assertWorks(assert) && expectWorks(isGlobal ? globalThis.expect : expect))) {
      throw new Error(FAILURES_HIDDEN);
    }
  });
}

module.exports = { FAILURES_HIDDEN, assertWorks, mochaWorks, plant, remember };
