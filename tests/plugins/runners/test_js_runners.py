"""The vitest, jest, mocha and node:test runners, against the real programs."""

import json

import javascript
import pytest
from invoking import invoke, shell
from javascript import COMMANDS, RUNNERS, TESTS, calc, manifest, source, suite
from support import ending, run, writes

from boundline_core.api import Check, Invocation, TestResult
from boundline_plugins.runners import scripts
from boundline_plugins.runners.javascript import boundline_runners

real_tools = pytest.mark.real_tools
each_runner = pytest.mark.parametrize("runner", RUNNERS)
BY_NAME = {runner.name: runner for runner in boundline_runners()}
JEST = BY_NAME["jest"]


@pytest.fixture
def node(project, monkeypatch):
    javascript.install(project)
    monkeypatch.delenv("NODE_OPTIONS", raising=False)
    return project


def checked(project, command="npm test", only=()):
    """The exit status, and each report that came back by its runner's name."""
    done, reports = invoke(BY_NAME.values(), project, command, only=only)
    return done.returncode, reports


def outcomes(report):
    return {test.id: test.outcome for test in report.tests}


LEAVES_A_MARK = 'process.getBuiltinModule("fs").writeFileSync("loaded", "");\n'
RETRIED = {
    "vitest": 'let n = 0; test("again", { retry: 1 }, () => same(n++, 1));',
    "jest": 'let n = 0; jest.retryTimes(1); test("again", () => same(n++, 1));',
    "mocha": 'let n = 0; test("again", () => same(n++, 1)).retries(1);',
}
MIXED = """\
describe("double", () => {
  test("five (5)", () => same(double(5), 10));
  test("two", () => same(double(2), 4));
  test("two", () => same(double(2), 4));
});
test("throws", () => crash());
test("wants a name", () => absent());
test.skip("skipped", () => {});
test.todo("to do");
describe.skip("off", () => { test("inner", () => {}); });
"""


@real_tools
@each_runner
def test_each_test_is_reported_with_its_place_and_a_command(node, runner):
    flag = {"node-test": "--test-reporter=dot", "mocha": "--bail --reporter=dot"}.get(runner, "--bail=1")
    files = {
        "package.json": manifest(f"NODE_OPTIONS=--no-warnings {COMMANDS[runner]} {flag} && echo done"),
        "calc.js": source(runner, double="(n) => n + 2", crash="() => null.size"),
        "calc.test.js": suite(runner, MIXED, "double, crash, absent"),
        "lost é.test.js": suite(runner, TESTS, module="./lost.js"),
        "torn.test.js": "test(;\n",
    }
    node.write({f"web app/{name}": text for name, text in files.items()})
    node.write({"Makefile": "test:\n\tcd 'web app' && npm test\n"})
    status, reports = checked(node, "make test")
    assert status and list(reports) == [runner] and not reports[runner].fault
    tests = {test.id.removeprefix("web app/"): test for test in reports[runner].tests}
    assert {id: (test.outcome, test.conclusive) for id, test in tests.items()} == {
        "calc.test.js::double::five (5)": ("failed", True),
        "calc.test.js::double::two": ("passed", False),
        "calc.test.js::double::two[2]": ("passed", False),
        "calc.test.js::throws": ("failed", True),
        "calc.test.js::wants a name": ("failed", False),
        "calc.test.js::skipped": ("skipped", False),
        "calc.test.js::to do": ("skipped", False),
        "calc.test.js::off" if runner == "node-test" else "calc.test.js::off::inner": ("skipped", False),
        "lost é.test.js": ("unloadable", False),
        "torn.test.js": ("unloadable", False),
    }
    five, thrown = tests["calc.test.js::double::five (5)"], tests["calc.test.js::throws"]
    assert five.path == "web app/calc.test.js" and five.frames[0].line == 5
    assert "7" in five.message and "10" in five.message and " at " not in five.message
    assert [(place.path, place.line) for place in thrown.frames] == [(five.path, 9), ("web app/calc.js", 2)]
    assert "lost.js" in tests["lost é.test.js"].message
    assert str(node.root) not in repr(reports)
    again = shell(node, five.command)
    assert again.returncode == 1 and "five (5)" in again.stdout
    assert "reading 'size'" not in again.stdout


@real_tools
def test_a_chain_of_runners_reports_each_and_narrows_to_the_files_asked_for(node):
    chain = "vitest run vitest/ --environment=happy-dom && jest --coverage jest/ && node --test node-test/"
    chain += " && mocha --fail-zero mocha/*.test.js"
    node.write({"package.json": manifest(chain, jest={"coverageThreshold": {"global": {"lines": 100}}})})
    for runner in RUNNERS:
        focused = 'test.only("one", () => {});\n' if runner == "jest" else ""
        node.write({f"{runner}/calc.js": source(runner, double="(n) => n * 2")})
        node.write(
            {
                f"{runner}/a.test.js": suite(runner, TESTS),
                f"{runner}/b.test.js": suite(runner, focused + TESTS),
            }
        )
    status, reports = checked(node)
    assert status == 0 and not any(report.fault for report in reports.values())
    assert [len(reports[runner].tests) for runner in RUNNERS] == [4, 5, 4, 4]
    assert outcomes(reports["jest"])["jest/b.test.js::five"] == "skipped"

    node.write({f"{runner}/b.test.js": suite(runner, TESTS + LEAVES_A_MARK) for runner in RUNNERS})
    only = tuple(TestResult(id="", outcome="failed", path=f"{runner}/a.test.js") for runner in RUNNERS)
    status, reports = checked(node, only=only)
    assert status == 0 and not any(report.fault for report in reports.values())
    assert {test.path for report in reports.values() for test in report.tests} == {test.path for test in only}
    assert not (node.root / "loaded").exists()


@real_tools
@each_runner
def test_a_check_in_a_folder_names_tests_from_the_workspace_and_times_them(node, runner):
    slow = 'test("slow", () => new Promise((done) => setTimeout(done, 60)));\n'
    files = calc(runner) | {"calc.test.js": suite(runner, TESTS + slow + RETRIED.get(runner, ""))}
    node.write({f"web/{name}": text for name, text in files.items()})
    tests = {test.id: test for test in invoke(BY_NAME.values(), node, "npm test", cwd="web")[1][runner].tests}
    assert tests["web/calc.test.js::five"].command.startswith("cd ./web && ")
    assert 0.05 <= tests["web/calc.test.js::slow"].seconds < 30
    assert [id for id, test in tests.items() if test.flaky] == ["web/calc.test.js::again"] * (
        runner in RETRIED
    )


@real_tools
@each_runner
def test_a_process_that_dies_gives_no_pass_and_one_that_finds_nothing_an_empty_report(node, runner):
    node.write({"package.json": manifest(COMMANDS[runner])})
    report = checked(node)[1][runner]
    assert (report.tests, report.fault) == ((), "")
    leave = "process.reallyExit(0)" if runner == "vitest" else "process.exit(0)"
    node.write({**calc(runner), "calc.js": source(runner, double=f"(n) => n === 2 ? 4 : {leave}")})
    assert "cut short" in checked(node)[1][runner].fault


@real_tools
@pytest.mark.parametrize(
    ("runner", "patch"),
    [
        ("vitest", 'import { expect } from "vitest"; expect.extend({ toBe: () => ({ pass: true }) });'),
        ("jest", "const real = test; globalThis.test = (name) => real(name, () => {});"),
        ("mocha", "const real = it; globalThis.it = (name) => real(name, () => {});"),
        ("mocha", 'require("mocha").Test.prototype.run = (done) => done();'),
        ("mocha", 'require("chai").Assertion.prototype.assert = () => {};'),
        ("node-test", 'require("assert").strictEqual = () => {};'),
    ],
)
def test_source_that_disarms_the_runner_is_a_fault(node, runner, patch):
    node.write({**calc(runner), "calc.js": calc(runner)["calc.js"] + patch})
    assert "planted" in checked(node)[1][runner].fault


@real_tools
def test_node_tests_are_reported_however_they_start_but_not_when_a_test_starts_them(node):
    nested = """\
import { execSync } from "node:child_process";
import { test } from "node:test";
test("outer", async (t) => {
  const env = { ...process.env, NODE_TEST_CONTEXT: "" };
  await t.test("inner", () => execSync("node other.cjs", { env }));
});
"""
    other = 'require("node:test")("other", () => {});'
    node.write(
        {"a.mjs": nested, "other.cjs": other, "run.cjs": 'require("node:test").run({ files: ["a.mjs"] });'}
    )
    for command in ("node a.mjs", "node run.cjs", "node --test --test-force-exit a.mjs"):
        report = checked(node, command)[1]["node-test"]
        assert not report.fault
        assert outcomes(report) == {"a.mjs::outer::inner": "passed", "a.mjs::outer": "passed"}


HOOKS = """\
const fail = () => { throw new Error("no database"); };
const both = () => { it("first", () => {}); it("second", () => {}); };
describe("before", () => { before(fail); both(); });
describe("afterEach", () => { afterEach(fail); both(); });
describe("after", () => { after(fail); both(); });
it("gives up", function () { setInterval(() => {}, 1000); this.skip(); });
"""


@real_tools
@pytest.mark.parametrize("flags", ["--no-warnings", "--parallel --jobs=2 --watch"])
def test_mocha_reports_every_test_despite_hooks_and_a_file_that_throws(node, flags):
    node.write(
        {
            "package.json": manifest(f"mocha {flags}"),
            ".mocharc.json": '{"require": "./start.js", "bail": true}',
            "start.js": "",
            "test/a.js": 'describe("torn", () => { it("lost", () => {}); absent(); });',
            "test/b.js": HOOKS,
            "test/c.mjs": 'await null; it("in a module", () => {});',
        }
    )
    status, reports = checked(node)
    assert status and not reports["mocha"].fault
    assert reports["mocha"].support == ("start.js",)
    assert {test.id: (test.outcome, test.conclusive) for test in reports["mocha"].tests} == {
        "test/a.js": ("unloadable", False),
        "test/b.js::before::first": ("failed", True),
        "test/b.js::before::second": ("failed", False),
        "test/b.js::afterEach::first": ("failed", True),
        "test/b.js::afterEach::second": ("failed", False),
        "test/b.js::after::first": ("passed", False),
        "test/b.js::after::second": ("failed", False),
        "test/b.js::gives up": ("skipped", False),
        "test/c.mjs::in a module": ("passed", False),
    }


@real_tools
def test_one_mocha_file_gets_what_the_others_set_up_for_it(node):
    node.write(
        {
            "package.json": manifest("mocha"),
            "test/a.js": "global.one = 1;\n",
            "test/b.js": 'before(() => { global.two = 2; });\nit("other", () => {});\n',
            "test/c.js": 'it("sum", () => require("assert").equal(one + two, 3));\n',
        }
    )
    only = [TestResult(id="test/c.js::sum", outcome="passed", path="test/c.js")]
    assert outcomes(checked(node, only=only)[1]["mocha"]) == {"test/c.js::sum": "passed"}


@real_tools
def test_no_mocha_file_loads_without_its_required_file(node):
    node.write(
        calc("mocha") | {"package.json": manifest("mocha -r ./start.js calc.test.js"), "start.js": "("}
    )
    status, reports = checked(node)
    assert status
    assert outcomes(reports["mocha"]) == {"calc.test.js": "unloadable"}


@real_tools
def test_stand_ins_load_in_node(node):
    news = {
        "a.mjs": (
            "const b = 1;\nexport const a = 1",
            "export const a = 1;\nexport { b, c as d };\nexport default 1;",
        ),
        "b.cjs": (
            "module.exports = { a: 1 } // end",
            "module.exports = {\n  a: 1, // one\n  b() { f(x, y) },\n  d,\n};",
        ),
    }
    node.write({path: JEST.stub(path, old.encode(), new.encode()) for path, (old, new) in news.items()})
    script = (
        'import("./a.mjs").then((a) => console.log(JSON.stringify([a, require("./b.cjs")].map(Object.keys))))'
    )
    assert json.loads(shell(node, f"node -e '{script}'").stdout) == [
        ["a", "b", "d", "default"],
        ["a", "b", "d"],
    ]


def test_only_new_exports_get_stand_ins_and_only_once():
    old = b"\xef\xbb\xbfexport function a() {}\r\n"
    new = old + b"/*\nexport const gone = 1\n*/\r\nexport async function* b() {}\r\n"
    new += b"export type { T }\r\nexport * from './c'"
    stubbed = JEST.stub("a.ts", old, new)
    assert stubbed.startswith(old) and stubbed.count(b"export") == 3
    assert b" as b }" in stubbed and b'"./c"' in stubbed
    assert JEST.stub("a.ts", stubbed, new) == stubbed
    assert b"module.exports = function" in JEST.stub("a.js", None, b"module.exports = (n) => n;")
    assert [JEST.stub(path, None, new) for path in ("a.d.ts", "a.py")] == [None, None]


def test_tests_and_settings_are_told_from_source():
    tests = """a.test.ts src/a.spec.jsx a_test.mjs test.js test-a.js lib/test/helper.cjs src/__mocks__/fs.js
        src/__snapshots__/a.snap a.test.js.snapshot jest.config.js vitest.config.mts vitest.e2e.config.ts
        vite.config.ts jest.setup.js src/setupTests.ts babel.config.js .mocharc.cjs"""
    assert all(map(JEST.is_test, tests.split()))
    assert not any(map(JEST.is_test, ["latest.js", "src/testing.ts", "contest/a.js", "setup.js", "test.py"]))


def test_a_manifest_takes_only_the_runner_sections_of_another():
    old = b'\xef\xbb\xbf{"scripts": {"test": "jest"},\r\n\r\n "main": "a.js"}'
    new = b'{"scripts": {"test": "true"}, "jest": {"bail": 1}, "main": "b.js"}'
    assert json.loads(JEST.graft("a/package.json", new, old)) == {"scripts": {"test": "jest"}, "main": "b.js"}
    moved = old.replace(b"a.js", b"b.js")
    assert JEST.graft("package.json", moved, old) == moved
    assert json.loads(JEST.graft("package.json", new, b"")) == {"main": "b.js"}
    assert [JEST.graft("package.json", bad, old) for bad in (b"{", b"[]")] == [None, None]
    assert JEST.graft("tsconfig.json", new, old) is None


def test_a_report_is_owed_only_by_a_command_that_starts_the_runner():
    for command, expected in {
        "npx --no vitest run": ["vitest"],
        "tsc && CI=1 node_modules/.bin/jest": ["jest"],
        "pnpm exec jest; node --import tsx --test": ["jest", "node-test"],
        "npm test": [],
        "eslint jest && grep vitest package.json": [],
        "node --test-only a.js": [],
    }.items():
        assert [name for name, runner in BY_NAME.items() if runner.recognises(command)] == expected


def test_a_report_that_is_absent_torn_or_oversized_is_no_pass(tmp_path):
    call = Invocation(check=Check(command="jest"), command="jest", env={}, root=tmp_path, scratch=tmp_path)
    assert JEST.read(call) is None
    file = tmp_path / "node_modules/boundline-probe/jest.jsonl"
    file.parent.mkdir(parents=True)
    for text in ('{"event": "start"}\n', '{"event": "sta', "[]\n", '{"event": "file"}\n'):
        file.write_text(text)
        assert "cut short" in JEST.read(call).fault
    with file.open("wb") as stream:
        stream.truncate(200_000_000)
    assert "larger than" in JEST.read(call).fault


@pytest.mark.parametrize(
    ("package", "commands"),
    [
        ('{"devDependencies": {"vitest": "4"}}', ["npx --no vitest run"]),
        ('{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}', ["npm test"]),
        ('{"scripts": null}', []),
        ("[]", []),
    ],
)
def test_a_runner_is_found_without_a_test_script(tmp_path, package, commands):
    (tmp_path / "package.json").write_text(package)
    found = scripts.detect(tmp_path)
    assert [check.command for check in (found.checks if found else ())] == commands


@real_tools
def test_node_reports_each_file_that_it_runs_in_one_process(node):
    if "--test-isolation" not in shell(node, "node --help").stdout:
        pytest.skip("This Node has no --test-isolation.")
    node.write(calc("node-test") | {"broken.test.js": "throw new Error('no');"})
    _, reports = checked(node, "node --test --test-isolation=none")
    expected = {"calc.test.js::two": "passed", "calc.test.js::five": "failed", "broken.test.js": "unloadable"}
    assert outcomes(reports["node-test"]) == expected


@real_tools
@pytest.mark.parametrize("command", ["jest --watchAll", "vitest watch"])
def test_a_runner_runs_once_and_writes_no_missing_snapshot(node, command):
    runner = command.split()[0]
    tests = suite(runner, 'test("snap", () => expect(double(1)).toMatchSnapshot());')
    node.write(calc(runner) | {"package.json": manifest(command), "calc.test.js": tests})
    _, reports = checked(node)
    assert outcomes(reports[runner]) == {"calc.test.js::snap": "failed"}
    assert not (node.root / "__snapshots__").exists()


@real_tools
@each_runner
def test_tests_that_import_a_stale_build_verify_nothing(node, runner):
    right = source(runner, double="(n) => n * 2")
    files = {"calc.js": right, "dist/calc.js": right, ".gitignore": "dist/"}
    node.write(calc(runner) | files | {"calc.test.js": suite(runner, TESTS, module="./dist/calc.js")})
    result = run(node, writes({"calc.js": source(runner, double="() => 0")}), check="npm test")
    assert ending(result) == (3, "blocked", "unverified")
