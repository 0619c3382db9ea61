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

module.exports = { FAILURES_HIDDEN, assertWorks, plant, remember };
