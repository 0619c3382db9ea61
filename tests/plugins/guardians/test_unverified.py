"""No pass and no proof from checks that did not judge this change."""

import os

import pytest
from support import BROKEN, FAILING, FIX, FIXED, PYTEST, TESTS, UNITTEST, ending, messages, run, writes

from boundline_core.api import Check, Invocation
from boundline_plugins.runners.javascript.builds import find_stale_builds, with_imports

COMMENT = "open('calc.py', 'a').write('# A remark.\\n')\n"


def verdict(result):
    return result.exit_code, [(each["severity"], each["rule"]) for each in result.json["findings"]]


@pytest.mark.parametrize(
    ("files", "check", "rule", "told"),
    [
        (
            {"conftest.py": "def pytest_sessionstart():\n    1 / 0\n"},
            PYTEST,
            "old-failure",
            "ZeroDivisionError",
        ),
        ({}, f"{PYTEST} gone/", "unverified", "not found: gone/"),
    ],
)
def test_check_rejects_a_runner_that_fails_before_any_test(calc, files, check, rule, told):
    calc.write(files)
    calc.commit()
    calc.write({"calc.py": FIXED})
    result = calc.boundline("check", "--only", f"--check={check}", "--json")
    assert verdict(result) == (1, [("blocker", rule)])
    assert told in result.json["findings"][0]["detail"]


def test_check_does_not_pass_when_every_test_is_skipped(calc):
    calc.write({"test_calc.py": TESTS.replace("class ", "@unittest.skip('off')\nclass ")})
    calc.commit()
    result = calc.boundline("check", "--only", f"--check={UNITTEST}", "--json")
    assert verdict(result) == (3, [("risk", "unverified")])


@pytest.mark.parametrize(
    ("source", "copy"), [("calc.py", "out/calc.py"), ("a/b/calc.py", "build/lib/calc.py")]
)
def test_tests_that_import_an_ignored_copy_verify_nothing(project, source, copy):
    project.write({source: FIXED, copy: FIXED, "tests/test_calc.py": TESTS, ".gitignore": "out/\nbuild/\n"})
    project.commit()
    check = f"cd tests && PYTHONPATH=../{copy.removesuffix('calc.py')} {UNITTEST}"
    result = run(project, writes({source: BROKEN}), check=check)
    assert ending(result) == (3, "blocked", "unverified")
    assert f"the tests ran {copy}, not the changed {source}" in result.json["summary"]
    project.write({source: BROKEN})
    assert project.boundline("check", "--only", f"--check={check}").exit_code == 3


def test_a_copy_that_the_check_makes_afresh_is_the_source_and_ends_current(project):
    project.write({"src/calc.py": BROKEN, "test_calc.py": TESTS, ".gitignore": "out/\n"})
    check = "mkdir -p out && cp src/calc.py out && PYTHONPATH=out python -B -m unittest"
    assert ending(run(project, writes({"src/calc.py": FIXED}), "--in-place", check=check)) == (
        0,
        "completed",
        "proven",
    )
    assert project.read("out/calc.py") == FIXED


@pytest.mark.parametrize(
    ("imports", "built_at", "stale"),
    [
        ("require('../dist/index.js')", 1, ["src/index.ts", "src/sum.ts"]),
        ("import shop from '..'", 1, ["src/index.ts", "src/sum.ts"]),
        ("require('../dist')", 2**31 - 1, []),
        ("require('../dist'); require('../src/sum')", 1, ["src/index.ts"]),
        ("require(path.join(__dirname, '..', 'dist', 'index.js'))", 1, ["src/index.ts", "src/sum.ts"]),
        ("require('./helper')", 1, ["src/index.ts", "src/sum.ts"]),
    ],
)
def test_javascript_output_that_is_older_than_its_source_is_a_copy(project, imports, built_at, stale):
    files = {"src/index.ts": "", "src/sum.ts": "", "test/a.js": imports, "package.json": '{"main": "dist"}'}
    files["test/helper.js"] = "require('../dist')"
    project.write({**files, "dist/index.js": ""})
    os.utime(project.root / "dist/index.js", (built_at, built_at))
    call = Invocation(
        check=Check(command="x"),
        command="x",
        env={},
        root=project.root,
        scratch=project.home,
        files=frozenset(files),
    )
    assert find_stale_builds(with_imports(["test/a.js"], call, packages=False), call) == dict.fromkeys(
        stale, "dist/index.js"
    )


@pytest.mark.parametrize(
    "needs",
    [
        "    def setUp(self):\n        open(os.path.expanduser('~/up')).close()\n",
        "    open(os.path.expanduser('~/up')).close()\n",
    ],
    ids=["it failed", "it did not load"],
)
def test_a_test_that_something_else_fixed_proves_nothing(calc, needs):
    tests = TESTS.replace("    def test_two", f"{needs}    def test_two")
    calc.write({"calc.py": FIXED, "test_calc.py": f"import os\n{tests}"})
    result = run(calc, COMMENT + writes({str(calc.home / "up"): ""}))
    assert ending(result) == (0, "completed", "checked")
    assert FAILING in messages(result)


def test_the_old_source_leaves_no_bytecode_behind(calc):
    run(calc, FIX)
    assert not list(calc.root.glob("__pycache__/calc.*"))


def test_a_test_that_is_skipped_in_ci_runs_here(calc):
    skipped = TESTS.replace(
        "    def test_five", "    @unittest.skipIf('CI' in os.environ, '')\n    def test_five"
    )
    calc.write({"test_calc.py": f"import os\n{skipped}"})
    result = run(calc, COMMENT)
    assert (result.exit_code, messages(result)) == (1, f"{FAILING} still fails.")


def test_ignored_settings_are_no_copy_of_a_namesake(calc):
    calc.write({".gitignore": "/local.py", "local.py": "", "examples/local.py": "A = 1\n"})
    calc.write({"test_calc.py": f"import local\n{TESTS}"})
    assert ending(run(calc, FIX + writes({"examples/local.py": "A = 2\n"}))) == (0, "completed", "proven")
