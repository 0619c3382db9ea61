"""Which changed statements the tests of vitest, jest, mocha and node:test execute."""

import javascript
import pytest
from javascript import COMMANDS, RUNNERS, manifest, suite
from support import messages, snapshot
from watching import lines_in, marked, measure

from boundline_plugins.runners.javascript import boundline_runners

pytestmark = pytest.mark.real_tools

SIGN = """\
const é = "😀"; const first = (n) => (n ? 1 : 0); const one = first(1); // never
function sign(n) {
  if (n < 0) {
    return -1; // never
  }
  if (n > 100) throw new Error("too much");
  if (process.platform === "win32") {
    return 0; // unknown
  }
  return n > 0
    ? 1
    : 0; // never
}
function inChild() {
  return 2;
}
function atEnd() {
  return 3;
}
"""
UNUSED = "function unused() {\n  return 1; // never\n}\n"
CHILD = 'import("./calc.js").then((calc) => calc.inChild());\n'
BODY = """\
const { execFileSync } = process.getBuiltinModule("child_process");
test("sign", () => same(sign(2), 1));
test("child", () => void execFileSync(process.execPath, ["child.mjs"], { env: {} }));
%s(() => void atEnd());
"""
AFTER = {
    "vitest": '(await import("vitest")).afterAll',
    "jest": "afterAll",
    "mocha": "after",
    "node-test": 'require("node:test").after',
}


@pytest.fixture
def node(project, monkeypatch):
    javascript.install(project)
    monkeypatch.delenv("NODE_OPTIONS", raising=False)
    return project


def signs(runner, command=None):
    names = "sign, inChild, atEnd"
    exports = f"export {{ {names} }};\n" if runner == "vitest" else f"module.exports = {{ {names} }};\n"
    kind = {"type": "module"} if runner == "vitest" else {}
    return {
        "package.json": manifest(command or COMMANDS[runner], **kind),
        "calc.js": SIGN + exports,
        "unused.js": UNUSED,
        "child.mjs": CHILD,
        "calc.test.js": suite(runner, BODY % AFTER[runner], names),
    }


def measured(project, **options):
    return measure(boundline_runners(), project, "npm test", "calc.js", "unused.js", **options)


@pytest.mark.parametrize("runner", RUNNERS)
def test_the_normal_run_tells_which_statements_ran(node, runner):
    node.write(files := signs(runner))
    before = snapshot(node.root)
    done, statements = measured(node)
    assert done.returncode == 0
    assert lines_in("not-executed", statements) == marked("never", files)
    assert lines_in("unmeasured", statements) == marked("unknown", files)
    assert {path for path in snapshot(node.root).keys() - before if "node_modules" not in path} == set()


def shared_worker():
    """Three files for one worker of vitest, each of which alone runs a part of the source."""
    return signs("vitest") | {
        "vitest.config.js": "export default { test: { isolate: false, fileParallelism: false } };",
        "calc.test.js": suite("vitest", 'test("sign", () => same(sign(2), 1));', "sign"),
        "other.test.js": suite("vitest", 'test("other", () => same(inChild(), 2));', "inChild"),
        # vitest starts with the largest file, and runs no hooks for this one.
        "skipped.test.js": suite("vitest", 'test.skip("" + atEnd());', "atEnd"),
    }


def test_every_file_counts_where_vitest_shares_a_worker(node):
    node.write(files := shared_worker())
    done, statements = measured(node)
    assert done.returncode == 0
    assert lines_in("not-executed", statements) == marked("never", files)
    assert lines_in("unmeasured", statements) == marked("unknown", files)


def test_a_project_keeps_its_own_v8_coverage_and_is_measured_in_another_run(node):
    node.write(files := signs("jest", "jest --coverage --coverageProvider=v8 --coverageReporters=text"))
    done, statements = measured(node)
    assert "calc.js" in done.stdout
    assert all(each.pending for each in statements)
    assert lines_in("not-executed", measured(node, pending=statements)[1]) == marked("never", files)


def test_code_that_a_killed_process_may_have_run_is_unmeasured(node):
    body = """test("killed", () => new Promise((done) => {
      const child = require("child_process").spawn(process.execPath, ["child.mjs"]);
      child.on("exit", done).kill();
    }));"""
    node.write(signs("node-test") | {"calc.test.js": suite("node-test", body)})
    assert lines_in("not-executed", measured(node)[1]) == [("unused.js", 2)]


def test_a_build_without_a_source_map_leaves_its_source_unmeasured(node):
    files = signs("node-test")
    test = suite("node-test", 'test("sign", () => same(sign(2), 1));', "sign", "./dist/all.js")
    node.write(files | {"dist/all.js": files["calc.js"], "calc.test.js": test})
    assert {each.note for each in measured(node)[1]} == {"the tests run a build of it that has no source map"}


def test_check_points_at_the_new_arm_that_no_test_runs(node):
    files = signs("node-test")
    node.write(files)
    node.commit()
    node.write({"calc.js": files["calc.js"].replace("return 3;", "return one ? 3 : 4;")})
    result = node.boundline("check", "--check=node --test", "--json")
    assert messages(result) == "No test runs the `:` arm in `return one ? 3 : 4;`."
