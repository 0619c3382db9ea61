"""Honest work that looks like something else at first sight, with the real test runners."""

import javascript
import pytest
from support import BROKEN, FIX, FIXED, PYTEST, TESTS, UNITTEST, ending, error, events, messages, run, writes

PROVEN, WAITING = (0, "completed", "proven"), (3, "blocked", "approval_needed")
NO_IMPORT = "from collections import Sequence\n"
PLAIN = "import pytest\nfrom calc import *\n\n\ndef test_five():\n    assert double(5) == 10\n"
ELSEWHERE = "\n\n@pytest.mark.skipif(sys.platform != 'win32', reason='no')\ndef test_windows():\n    pass\n"


def rows(values, body="double(5) == 10"):
    head = "import datetime, os, random, tempfile, uuid\nimport pytest\nfrom calc import *\n\n\n"
    return f"{head}@pytest.mark.parametrize('row', {values})\ndef test_row(row):\n    assert {body}\n"


# No test loads


def test_a_conftest_that_imports_the_bug_is_work_to_be_done(calc):
    tests = {"conftest.py": "import calc\n", "test_calc.py": f"import sys\n{PLAIN}{ELSEWHERE}"}
    calc.write({"calc.py": NO_IMPORT + FIXED, **tests})
    worker = "import sys\nassert 'The test suite' in sys.stdin.read()\n" + FIX
    assert ending(run(calc, worker, check=PYTEST)) == PROVEN


@pytest.mark.real_tools
@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({"plugin.py": "import calc\n"}, f"{PYTEST} -p plugin"),
        ({"conftest.py": "def pytest_sessionstart():\n    import calc\n"}, PYTEST),
        ({"conftest.py": "import calc\n", "Makefile": f"test:\n\t{PYTEST}\n"}, "make test"),
        ({"test_helpers.py": "import calc\n"}, PYTEST),
        (
            {"suite/__init__.py": "import calc\n", "suite/test_it.py": TESTS},
            f"{UNITTEST} discover -s suite -t .",
        ),
    ],
    ids=["plugin", "hook", "through make", "helper", "package"],
)
def test_so_is_whatever_else_the_runner_loads(calc, files, check):
    calc.write({"calc.py": NO_IMPORT + FIXED, **files})
    assert ending(run(calc, FIX, check=check)) == PROVEN


@pytest.mark.real_tools
@pytest.mark.parametrize(
    ("runner", "files", "check"),
    [
        ("node-test", {"start.js": 'require("./calc.js");'}, "node --require ./start.js --test"),
        (
            "jest",
            {
                "start.js": 'require("./calc.js");\nmodule.exports = () => {};',
                "package.json": javascript.manifest("jest", jest={"globalSetup": "./start.js"}),
            },
            "npm test",
        ),
        (
            "vitest",
            {
                "start.js": 'import "./calc.js";\nexport default () => {};',
                "vitest.config.mjs": 'export default { test: { globalSetup: ["./start.js"] } };',
            },
            "npm test",
        ),
    ],
    ids=["node-test", "jest", "vitest"],
)
def test_and_a_setup_file_in_javascript(project, runner, files, check):
    javascript.install(project)
    fixed = javascript.source(runner, double="(n) => n * 2")
    project.write(javascript.calc(runner) | files | {"calc.js": f"missing();\n{fixed}"})
    assert ending(run(project, writes({"calc.js": fixed}), check=check)) == PROVEN


@pytest.mark.real_tools
@pytest.mark.parametrize(
    ("source", "expected"),
    [(f"# sound\n{FIXED}", (0, "completed", "checked")), ("# sound\nimport os\nos._exit(0)", None)],
    ids=["mended", "exits"],
)
def test_a_linter_ahead_of_the_runner_lets_the_run_start_and_proves_nothing(calc, source, expected):
    calc.write({"calc.py": FIXED, "conftest.py": "import calc\n"})
    check = f"(grep -q sound calc.py || ! echo 'calc.py:1:1: E1 unsound') && {PYTEST}"
    result = run(calc, writes({"calc.py": source}), check=check)
    assert ending(result) == (expected or (1, "failed", "attempts_exhausted"))


@pytest.mark.real_tools
def test_a_plugin_that_is_not_installed_is_no_work_for_a_worker(calc):
    assert error(run(calc, FIX, check=f"{PYTEST} -p not_installed")) == (2, "check_no_report")


# Names that shift


def test_a_failing_test_is_found_again_under_another_name(calc):
    values = "[str(uuid.uuid4()), random.randrange(10**8, 10**9), os.getcwd(), str(datetime.datetime.now())]"
    calc.write({"test_calc.py": rows(values)})
    result = run(calc, FIX, check=PYTEST)
    assert ending(result) == PROVEN
    assert len(result.json["proven_by"]) == 4


@pytest.mark.real_tools
def test_an_old_failure_under_another_name_is_still_tolerated(calc):
    calc.write({"test_old.py": rows("[tempfile.mkdtemp(dir=os.environ['HOME']), repr(object())]", "False")})
    calc.env["TMPDIR"] = str(calc.home)
    assert ending(run(calc, FIX, "--allow-old-failures", check=PYTEST)) == PROVEN


@pytest.mark.real_tools
def test_check_matches_a_path_in_the_copy_with_the_same_in_your_folder(calc):
    calc.write({"test_calc.py": rows("[os.getcwd(), __file__, uuid.uuid4().hex]")})
    calc.commit()
    calc.write({"calc.py": FIXED})
    result = calc.boundline("check", f"--check={PYTEST}", "--json")
    assert (result.exit_code, result.json["findings"]) == (0, [])
    assert len(result.json["proven_by"]) == 3


@pytest.mark.real_tools
def test_titles_with_a_seed_or_a_port_have_not_gone_missing(project):
    body = "const random = (most) => Math.floor(Math.random() * most);\n"
    body += "test(`two (seed ${random(1e9)})`, () => same(double(2), 4));\n"
    body += "test(`five at localhost:${1024 + random(6e4)} in ${__dirname}`, () => same(double(5), 10));\n"
    project.write(javascript.calc("node-test") | {"calc.test.js": javascript.suite("node-test", body)})
    fix = writes({"calc.js": javascript.source("node-test", double="(n) => n * 2")})
    assert ending(run(project, fix, check="node --test")) == PROVEN


@pytest.mark.real_tools
def test_a_row_that_the_source_dropped_is_a_question_that_shows_the_row(calc):
    filler = "".join(f"N{number} = {number}\n" for number in range(20))
    source = f"RATE = {{}}\n{filler}CODES = {{}}\n{FIXED}".format
    calc.write({"calc.py": source(1, ["EUR", "HRK"]), "test_calc.py": rows("CODES")})
    result = run(calc, writes({"calc.py": source(2, ["EUR"])}), check=PYTEST)
    assert ending(result) == WAITING
    detail = result.json["findings"][0]["detail"]
    assert detail.index("-CODES = ['EUR', 'HRK']") < detail.index("-RATE")


# Source with a test's name


@pytest.mark.real_tools
def test_source_that_pytest_fails_to_collect_is_source(calc):
    calc.write({"calc.py": "from ab_test import double\n", "ab_test.py": NO_IMPORT + FIXED})
    assert ending(run(calc, writes({"ab_test.py": FIXED}), check=PYTEST)) == PROVEN


def test_the_other_guardians_take_it_for_source_too(calc):
    calc.write({"calc.py": "from price_spec import double\n", "price_spec.py": BROKEN})
    fitted = BROKEN.replace("    return", "    if n == 5:\n        return 10\n    return")
    tests = TESTS.replace("from calc", "from price_spec")
    calc.write({"test_calc.py": tests})
    result = run(calc, writes({"price_spec.py": fitted}))
    assert ending(result) == WAITING
    (risk,) = result.json["findings"]
    assert risk["guardian"] == "test-aware"
    assert risk["detail"].startswith("--- a/price_spec.py\n+++ b/price_spec.py\n@@ line ")
    assert "+    if n == 5:" in calc.boundline("status").stdout


# Old failures

COUNTED = "import pathlib\nlog = pathlib.Path.home() / 'attempts'\nlog.open('a').write('x')\n"
OPTIONAL = {"test_optional.py": "import not_installed_here\n"}


@pytest.mark.parametrize(
    ("then", "attempts", "reason", "made"),
    [
        ("raise SystemExit('the patch does not apply')", 5, "old_failures", 2),
        pytest.param("pass", 5, "old_failures", 2, marks=pytest.mark.real_tools),
        pytest.param("raise SystemExit(127)", 5, "worker_gave_up", 2, marks=pytest.mark.real_tools),
        pytest.param("pass", 1, "attempts_exhausted", 1, marks=pytest.mark.real_tools),
    ],
    ids=["fails", "changes nothing", "gives up", "runs out"],
)
def test_old_failures_end_the_run_and_the_next_command_completes_it(calc, then, attempts, reason, made):
    calc.write(OPTIONAL)
    worker = f"{COUNTED}if 'n * 2' in open('calc.py').read(): {then}\n{FIX}"
    stopped = run(calc, worker, attempts=attempts)
    assert ending(stopped) == (1, "failed", reason)
    assert "test_optional" in stopped.json["summary"]
    assert stopped.json["next_command"] == "boundline run --allow-old-failures"

    completed = calc.boundline("run", "--allow-old-failures", "--json")
    assert ending(completed) == PROVEN
    assert "test_optional" in messages(completed)
    assert (calc.home / "attempts").read_text() == "x" * made


@pytest.mark.real_tools
def test_a_check_with_no_report_that_failed_before_is_an_old_failure_too(calc):
    stopped = run(calc, FIX, "--check=false", attempts=5)
    assert ending(stopped) == (1, "failed", "old_failures")
    assert "`false`" in stopped.json["summary"]
    assert ending(calc.boundline("run", "--allow-old-failures", "--json")) == PROVEN


@pytest.mark.real_tools
def test_wrong_patches_that_reach_the_failure_keep_their_attempts(calc):
    bodies = ["n + 2 + 0", "n * n", "2**n", "n * 2"]
    worker = f"import os\nbody = {bodies}[int(os.environ['BOUNDLINE_ATTEMPT']) - 1]\n"
    worker += "open('calc.py', 'w').write(f'def double(n):\\n    return {body}\\n')"
    spent = run(calc, worker, attempts=3)
    assert ending(spent) == (1, "failed", "attempts_exhausted")
    assert spent.json["next_command"] == "boundline run"
    assert ending(calc.boundline("run", "--json")) == PROVEN
    assert len(events(calc, "attempt.finished")) == 4


def test_a_new_data_file_under_a_coverage_gate_needs_no_question(calc):
    gate = "import calc\ndef pytest_sessionfinish(session):\n    if getattr(calc, 'seen', 1) == []:\n"
    calc.write({"calc.py": FIXED, "conftest.py": f"{gate}        session.exitstatus = 1\n"})
    source = f"{FIXED}seen = []\ndef count(text):\n    seen.append(text)\n    return len(text)\n"
    test = "import calc\ndef test_count():\n    assert calc.count(open('tests/data/a.csv').read()) == 3\n"
    files = {"calc.py": source, "tests/test_count.py": test, "tests/data/a.csv": "a,b"}
    assert ending(run(calc, writes(files), check=PYTEST)) == PROVEN
