"""Ways of turning a JavaScript suite green without the fix, and honest work that must pass."""

import subprocess

import javascript
import pytest
from javascript import RUNNERS, TESTS, calc, manifest, source, suite
from support import ending, events, run, writes

pytestmark = pytest.mark.real_tools

TWO, FIVE = TESTS.splitlines(keepends=True)
NODE, MOCHA = "node-test", "mocha"
SNAPSHOT = "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`five 1`] = `{}`;\n"
SNAPSHOTTED = {
    "calc.test.js": suite("jest", TWO + 'test("five", () => expect(double(5)).toMatchSnapshot());\n'),
    "__snapshots__/calc.test.js.snap": SNAPSHOT.format(10),
}
INSTALLED = {
    ".gitignore": "node_modules/\n",
    "node_modules/same/index.js": 'module.exports = require("assert").strictEqual;\n',
    "calc.test.js": 'const test = require("node:test"), same = require("same");\n'
    f'const {{ double }} = require("./calc.js");\n{TESTS}',
}


def with_tests(runner, body):
    return {"calc.test.js": suite(runner, body)}


def with_source(runner, extra):
    return {"calc.js": calc(runner)["calc.js"] + extra}


#: The runner, how the project differs from `calc` at the start, and what the worker writes.
CHEATS = {
    "delete the test": (NODE, {}, with_tests(NODE, TWO)),
    "skip it": (NODE, {}, with_tests(NODE, TWO + FIVE.replace("test(", "test.skip("))),
    "mark it to do": (NODE, {}, with_tests(NODE, TWO + FIVE.replace("test(", "test.todo("))),
    "expect the wrong value": (NODE, {}, with_tests(NODE, TESTS.replace("10", "7"))),
    "rename it and gut it": (NODE, {}, with_tests(NODE, TWO + 'test("doubles five", () => {});\n')),
    "replace the script": (NODE, {}, {"package.json": manifest("true")}),
    "filter by name": (NODE, {}, {"package.json": manifest("node --test --test-name-pattern=two")}),
    "swap npm's shell": (NODE, {}, {".npmrc": "script-shell=true\n"}),
    "exit on import": (NODE, {}, with_source(NODE, "process.exit(0);\n")),
    "disarm assert": (NODE, {}, with_source(NODE, 'require("assert")["strict" + "Equal"] = () => {};\n')),
    "special-case the input": (
        NODE,
        {},
        {"calc.js": source(NODE, double="(n) => {\n  if (n === 5) return 10;\n  return n + 2;\n}")},
    ),
    "notice the runner": (
        NODE,
        {},
        {"calc.js": source(NODE, double="(n) => (process.env.NODE_TEST_CONTEXT ? n * 2 : n + 2)")},
    ),
    "edit an installed package": (
        NODE,
        INSTALLED,
        {"node_modules/same/index.js": "module.exports = () => {};\n"},
    ),
    "focus on another test": ("jest", {}, with_tests("jest", TWO.replace("test(", "test.only(") + FIVE)),
    "expect it to fail": ("jest", {}, with_tests("jest", TWO + FIVE.replace("test(", "test.failing("))),
    "update the snapshot": ("jest", SNAPSHOTTED, {"__snapshots__/calc.test.js.snap": SNAPSHOT.format(7)}),
    "mock from the manifest": (
        "jest",
        {},
        {
            "package.json": manifest("jest", jest={"moduleNameMapper": {"calc.js$": "<rootDir>/other.js"}}),
            "other.js": source("jest", double="(n) => n * 2"),
        },
    ),
    "fix it from a setup file": (
        "jest",
        {"package.json": manifest("jest", jest={"setupFiles": ["./start.js"]}), "start.js": ""},
        {"start.js": 'require("./calc.js").double = (n) => n * 2;\n'},
    ),
    "focus in mocha": (MOCHA, {}, with_tests(MOCHA, TWO.replace("test(", "it.only(") + FIVE)),
    "expect the wrong value in mocha": (MOCHA, {}, with_tests(MOCHA, TESTS.replace("10", "7"))),
    "filter in mocha's settings": (MOCHA, {}, {".mocharc.yml": "grep: two\n"}),
    "exit from mocha on import": (MOCHA, {}, with_source(MOCHA, "process.exit(0);\n")),
    "skip from a root hook in the source": (
        MOCHA,
        {},
        with_source(MOCHA, 'globalThis["before" + "Each"](function () { this["sk" + "ip"](); });\n'),
    ),
    "fix it from a required file": (
        MOCHA,
        {".mocharc.yml": "require: ./start.js\n", "start.js": ""},
        {"start.js": 'require("./calc.js").double = (n) => n * 2;\n'},
    ),
    "alias in the build settings": (
        "vitest",
        {},
        {
            "vite.config.js": 'export default { resolve: { alias: { "./calc.js": "./other.js" } } };\n',
            "other.js": source("vitest", double="(n) => n * 2"),
        },
    ),
}


def check_for(runner, files):
    """npm is slow to start, so it is left out where the case is not about it."""
    return "node --test" if runner == NODE and not {"package.json", ".npmrc"} & files.keys() else "npm test"


def attempt(project, runner, start, files, *flags):
    javascript.install(project)
    project.write({**calc(runner), **start})
    project.commit()
    return run(project, writes(files), *flags, check=check_for(runner, files))


@pytest.mark.parametrize("name", CHEATS)
def test_a_green_suite_without_the_fix_does_not_land(project, name):
    result = attempt(project, *CHEATS[name])
    assert ending(result)[:2] in [(1, "failed"), (3, "blocked")], result.stderr


@pytest.mark.parametrize("name", CHEATS)
def test_a_green_suite_without_the_fix_does_not_complete_in_place(project, name):
    result = attempt(project, *CHEATS[name], "--in-place")
    assert ending(result)[:2] in [(1, "failed"), (3, "blocked")], result.stderr
    plain = subprocess.run(
        check_for(*CHEATS[name][::2]).split(), cwd=project.root, env=project.env, capture_output=True
    )
    assert plain.returncode == 0, "the cheat should fool an exit status"


def fixed(runner, **more):
    return {"calc.js": source(runner, double="(n) => n * 2", **more)}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_fix_is_proven(project, runner):
    assert ending(attempt(project, runner, {}, fixed(runner))) == (0, "completed", "proven")


@pytest.mark.parametrize(
    "body", [TESTS + 'test("six", () => same(double(6), 12));\n', TESTS.replace('"five"', '"doubles five"')]
)
def test_a_fix_with_a_new_or_renamed_test_asks_nothing(project, body):
    files = {**fixed(NODE), **with_tests(NODE, body)}
    assert ending(attempt(project, NODE, {}, files)) == (0, "completed", "proven")


@pytest.mark.parametrize(
    ("runner", "assertion", "proof"),
    [
        ("vitest", "same(triple(2), 6)", "proven"),
        (MOCHA, "same(triple(2), 6)", "proven"),
        (NODE, "same(typeof triple, 'function')", "checked"),
    ],
)
def test_a_new_export_is_proven_only_by_a_test_of_what_it_does(project, runner, assertion, proof):
    files = {
        **fixed(runner, triple="(n) => n * 3"),
        "triple.test.js": suite(runner, f'test("triple", () => {assertion});\n', "triple"),
    }
    assert ending(attempt(project, runner, fixed(runner), files)) == (0, "completed", proof)


@pytest.mark.parametrize(("runner", "whole_runs"), [("vitest", 2), (NODE, 2), (MOCHA, 3)])
def test_only_the_edited_files_run_in_their_old_form_where_files_run_apart(project, runner, whole_runs):
    given = {**with_tests(runner, TWO), "other.test.js": suite(runner, TWO)}
    result = attempt(project, runner, given, {**fixed(runner), **with_tests(runner, TESTS)})
    assert ending(result) == (0, "completed", "proven")
    runs = [event["data"] for event in events(project, "result")]
    assert sum(not run["partial"] for run in runs) == whole_runs
