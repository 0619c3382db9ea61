"""The pytest and unittest runners, called as the checks service calls them."""

import shutil
import subprocess
import sys
import tomllib
import venv

import pytest
from invoking import invoke, shell
from support import BROKEN, CALC, FAILING, FIXED, PYTEST, TESTS, UNITTEST

from boundline_core.api import TestResult
from boundline_plugins._shared.runners.reports import CUT_SHORT, FAILURES_HIDDEN, MOST_REPORT_BYTES, OVERSIZED
from boundline_plugins.runners.python import boundline_runners

RUNNERS = boundline_runners()
PYTHON = RUNNERS[0]
XDIST = f"{PYTEST} -p xdist.plugin -n 1"
PLAIN = "from calc import double\ndef test_two():\n    assert double(2) == 4\n"
PLAIN += "def test_five():\n    assert double(5) == 10\n"
slow = pytest.mark.real_tools
either_runner = pytest.mark.parametrize("command", [PYTEST, UNITTEST])


def check(project, command, only=(), copy=None):
    """The finished process, and its one report."""
    tests = [TestResult(id=id, outcome="failed") for id in only]
    done, reports = invoke(RUNNERS, project, command, env={"PYTHONPATH": None}, only=tests, copy=copy)
    (report,) = reports.values()
    return done, report


def outcomes(report):
    return {test.id.replace("::", ".").rpartition(".")[2]: test.outcome for test in report.tests}


def suite(bodies, imports="import calc"):
    methods = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return (
        f"import unittest\nfrom unittest import mock\n{imports}\nclass Cases(unittest.TestCase):\n{methods}"
    )


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """An environment with the plugins and runners that projects commonly add."""
    folder = tmp_path_factory.mktemp("tools")
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "-q", "--no-compile"]
    packages = [
        "pytest~=9.2.0",
        "pytest-xdist~=3.9.0",
        "pytest-randomly<6",
        "pytest-cov<8",
        "django~=5.2.0",
        "tox<5",
    ]
    subprocess.run([*pip, *packages], check=True)
    return folder / "bin"


BUGGY = """\
import functools
def wrapped(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
@wrapped
def one(n):
    return 1
def nothing():
    pass
def divide(n):
    return 1 / n
def misspelt():
    return divdie(1)
def miscalled():
    return divide()
class Box:
    def size(self):
        return self.sise
class Proxy:
    def __getattr__(self, name):
        raise AttributeError(name)
"""
CONCLUSIVE = {
    "assertion": "self.assertEqual(calc.one(1), 2)",
    "not_raised": "self.assertRaises(ValueError, calc.nothing)",
    "raised_in_source": "calc.divide(0)",
    "name_in_source": "calc.misspelt()",
    "attribute_in_source": "calc.Box().size()",
    "signature_in_source": "calc.miscalled()",
    "wrong_value": "calc.nothing().strip()",
    "not_subscriptable": "calc.nothing()[0]",
}
INCONCLUSIVE = {
    "module": "import nowhere",
    "imported_name": "from calc import triple",
    "name": "triple(1)",
    "function": "calc.triple(1)",
    "method": "calc.Box().open()",
    "proxied": "calc.Proxy().open()",
    "patched": "mock.patch('calc.triple').start()",
    "keyword": "calc.divide(1, exact=True)",
    "positional": "calc.divide(1, 2)",
    "decorated": "calc.one(1, exact=True)",
    "constructor": "calc.Box(1)",
    "disguised": "try: calc.triple\n        except AttributeError: self.fail()",
}


@pytest.mark.parametrize("command", [f"{PYTEST} --tb=line", UNITTEST, pytest.param(XDIST, marks=slow)])
def test_a_failure_is_conclusive_unless_it_only_lacks_a_name(project, command):
    project.write(
        {"calc.py": BUGGY, "test_calc.py": suite(CONCLUSIVE | INCONCLUSIVE), "test_no.py": "import no"}
    )
    _, report = check(project, command)
    assert all(test.failing for test in report.tests)
    assert len(report.tests) == len(CONCLUSIVE | INCONCLUSIVE) + 1
    assert {test.id.rpartition("test_")[2] for test in report.tests if test.conclusive} == set(CONCLUSIVE)


@pytest.mark.parametrize(
    "command",
    [
        "cd 'my app' && PYTHONPATH=src python -m unittest discover -s tests",
        pytest.param("cd 'my app' && PYTHONPATH=src python -m pytest -q tests", marks=slow),
        pytest.param("PYTHONPATH='my app/src' python -m pytest -q 'my app'", marks=slow),
    ],
)
def test_a_failures_command_runs_it_alone(project, command):
    project.write({"my app/src/calc.py": BROKEN, "my app/tests/test_calc.py": TESTS})
    (failure,) = [test for test in check(project, command)[1].tests if test.command]
    output = shell(project, failure.command).stdout
    assert "7 != 10" in output
    assert "Ran 1 test " in output or "1 failed in" in output
    assert str(project.root) not in failure.command


@pytest.mark.parametrize(
    "command",
    [
        PYTEST,
        UNITTEST,
        *(pytest.param(each, marks=slow) for each in (XDIST, "make", f"{PYTEST} -k two && {PYTEST}")),
    ],
)
def test_a_run_can_be_narrowed_to_tests_and_files(project, command):
    project.write(CALC | {"test_new.py": suite({"new": "pass"}), "test_newer.py": suite({"newer": "pass"})})
    project.write({"Makefile": f"test:\n\t{PYTEST}\n"})
    only = [
        FAILING,
        "test_new",
        "test_calc.py::DoubleTest::test_five",
        "test_new.py",
        "test_gone.py::test_it",
    ]
    _, report = check(project, command, only)
    assert (outcomes(report), report.fault) == ({"test_five": "failed", "test_new": "passed"}, "")


FLIP = """\
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
SWALLOW = """\
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call():
    (yield).force_result(None)
"""
EMPTY = (
    "def pytest_collection_modifyitems(items):\n    for item in items:\n        item.runtest = lambda: None\n"
)
FIXTURE = """\
import pytest, unittest
@pytest.fixture(autouse=True)
def lenient(monkeypatch):
    monkeypatch.setattr(unittest.TestCase, "assertEqual", lambda *_: None)
"""
LENIENT = f"import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n{BROKEN}"
MUFFLERS = {
    "flipped": (PYTEST, {"conftest.py": FLIP}),
    "assertion": (UNITTEST, {"calc.py": LENIENT}),
    "no body": (
        UNITTEST,
        {"calc.py": f"import unittest\nunittest.TestCase._callTestMethod = lambda *_: None\n{BROKEN}"},
    ),
    "flipped in a worker": (XDIST, {"conftest.py": FLIP}),
    "flipped in one folder": (PYTEST, {"a/conftest.py": FLIP, "a/test_a.py": PLAIN}),
    "swallowed": (PYTEST, {"conftest.py": SWALLOW, "test_calc.py": PLAIN}),
    "not called": (
        PYTEST,
        {"conftest.py": "def pytest_pyfunc_call():\n    return True\n", "test_calc.py": PLAIN},
    ),
    "emptied": (PYTEST, {"conftest.py": EMPTY}),
    "fixture": (PYTEST, {"conftest.py": FIXTURE}),
    "plugin": (f"{PYTEST} -p kind", {"kind.py": FLIP}),
    "assertion under pytest": (PYTEST, {"calc.py": LENIENT}),
    "optimised": (f"PYTHONOPTIMIZE=1 {PYTEST} --assert=plain", {"test_calc.py": PLAIN}),
}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        pytest.param(*case, id=name, marks=slow if n > 2 else ())
        for n, (name, case) in enumerate(MUFFLERS.items())
    ],
)
def test_hidden_failures_are_noticed(project, command, files):
    project.write(CALC | files)
    assert check(project, command)[1].fault == FAILURES_HIDDEN


@slow
def test_a_report_that_is_flipped_for_one_test_still_fails(project):
    flip = "def pytest_runtest_logreport(report):\n"
    flip += "    if 'five' in report.nodeid: report.outcome = 'passed'\n    yield\n"
    project.write(CALC | {"conftest.py": f"import pytest\n@pytest.hookimpl(hookwrapper=True)\n{flip}"})
    done, report = check(project, PYTEST)
    assert (done.returncode, outcomes(report)["test_five"]) == (0, "failed")


COUNTING = """\
import pytest
@pytest.fixture(autouse=True, scope="session", params=[1])
def once():
    print("set up", file=open("log", "a"))
@pytest.fixture(autouse=True)
def each():
    print("each", file=open("log", "a"))
"""
STRICT = "-x -k two -m 'not skip' --strict-markers -W error::pytest.PytestWarning -rA --junitxml=own.xml"


@pytest.mark.parametrize("command", [PYTEST, pytest.param(XDIST, marks=slow)])
def test_the_planted_test_leaves_no_trace(project, command):
    project.write(CALC | {"test_calc.py": PLAIN, "test_plain.py": PLAIN, "conftest.py": COUNTING})
    done, report = check(project, f"{command} {STRICT}")
    assert (done.returncode, report.fault, len(report.tests)) == (0, "", 2), done.stdout
    assert "2 passed" in done.stdout and "warning" not in done.stdout
    assert "planted" not in (done.stdout + project.read("own.xml")).lower()
    assert 'tests="2"' in project.read("own.xml")
    assert project.read("log").split("\n") == ["set up", "each", "each", ""]
    assert not (project.root / ".pytest_cache/v/cache/lastfailed").exists()


def test_a_runner_that_a_test_starts_is_not_the_suite(project):
    bodies = {
        runner: f"self.assertTrue(subprocess.run([sys.executable, '-m', '{runner}', 'inner.py']).returncode)"
        for runner in ("pytest", "unittest")
    }
    inner = suite({"inner": "self.fail()"}, "")
    project.write({"inner.py": inner, "test_outer.py": suite(bodies, "import subprocess, sys")})
    _, report = check(project, UNITTEST)
    assert (outcomes(report), report.fault) == ({"test_pytest": "passed", "test_unittest": "passed"}, "")


def test_a_doctest_has_no_test_file_even_if_its_module_does_not_load(project):
    project.write({"calc.py": f'"""\n>>> double(5)\n10\n"""\n{BROKEN}', "lost.py": "import nowhere\n"})
    _, report = check(project, f"{PYTEST} --doctest-modules")
    assert {test.id: (test.outcome, test.path) for test in report.tests} == {
        "calc.py::calc": ("failed", None),
        "lost.py": ("unloadable", None),
    }


def test_a_syntax_error_in_the_source_is_a_test_file_that_does_not_load(project):
    project.write(CALC | {"calc.py": "def double(:\n"})
    (test,) = check(project, f"{UNITTEST} test_calc")[1].tests
    assert (test.id, test.outcome, test.path) == ("test_calc", "unloadable", "test_calc.py")


def test_unittest_counts_no_planted_test(project):
    project.write(CALC | {"calc.py": FIXED})
    done, report = check(project, "python -W error -m unittest -v")
    assert (done.returncode, report.fault, len(report.tests)) == (0, "", 2)
    assert "Ran 2 tests" in done.stdout and "planted" not in done.stdout


@either_runner
def test_no_tests_stay_no_tests(project, command):
    done, report = check(project, command)
    assert (report.tests, report.fault) == ((), "")
    assert done.returncode == (5 if command == PYTEST or sys.version_info >= (3, 12) else 0)


@slow
@pytest.mark.parametrize(
    "command",
    [
        "pytest -W error -p randomly -n 2 --cov=calc",
        "python -m django test --settings=settings",
        "tox -q -e py",
    ],
)
def test_common_plugins_and_runners_are_narrowed_and_planted_in(project, tools, command):
    del project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    project.env["PATH"] = f"{tools}:{project.env['PATH']}"
    tox = f"[testenv]\nskip_install = true\nallowlist_externals = *\ncommands = {tools}/python -m pytest\n"
    project.write(CALC | {"settings.py": "SECRET_KEY = 'x'\n", "tox.ini": tox})
    _, report = check(project, command, [FAILING, "test_calc.py::DoubleTest::test_five"])
    assert (outcomes(report), report.fault) == ({"test_five": "failed"}, "")
    assert "7 != 10" in shell(project, report.tests[0].command).stdout
    project.write({"calc.py": LENIENT})
    assert check(project, command)[1].fault == FAILURES_HIDDEN


@pytest.mark.parametrize("command", [UNITTEST, pytest.param(XDIST, marks=slow)])
def test_an_installed_copy_is_noticed_in_any_layout(project, command):
    layout = {"libs/maths/python/calc/__init__.py": "calc/__init__.py", "code/space/part.py": "space/part.py"}
    project.write(dict.fromkeys(layout, BROKEN) | {"test_calc.py": f"import space.part, same\n{TESTS}"})
    project.write({"src/same.py": FIXED, "tools/misc/same.py": ""})
    project.write({f"../home/site/{name}": FIXED for name in [*layout.values(), "same.py"]})
    _, report = check(project, f"PYTHONPATH=~/site {command}")
    assert report.copies == {path: str(project.home / "site" / name) for path, name in layout.items()}


FINDER = """\
import importlib.util, sys
MAPPING = {{"calc": {!r}}}
class Finder:
    def find_spec(name, path, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("install", ["path", "__editable___calc", "other_finder"])
def test_a_copys_source_wins_over_an_editable_install_or_is_listed(project, install):
    project.write({"code/calc/__init__.py": FIXED, "test_calc.py": TESTS})
    copy = shutil.copytree(project.root, project.home / "copy")
    (copy / "code/calc/__init__.py").write_text(BROKEN)
    venv.create(project.home / "env", symlinks=True)
    (site,) = project.home.glob("env/lib/*/site-packages")
    (site / f"{install}.py").write_text(FINDER.format(str(project.root / "code/calc")))
    (site / "calc.pth").write_text(str(project.root / "code") if install == "path" else f"import {install}")
    _, report = check(project, f"~/env/bin/{UNITTEST}", copy=copy)
    expected = ("passed", ["code/calc/__init__.py"]) if install == "other_finder" else ("failed", [])
    assert (outcomes(report)["test_five"], list(report.copies)) == expected


def test_the_environment_is_named_only_if_it_is_outside_the_workspace(project, programs):
    project.write(CALC)
    (site,) = programs.parent.glob("lib/*/site-packages")
    assert str(site) in check(project, UNITTEST)[1].environment
    venv.create(project.root / ".venv", symlinks=True)
    assert check(project, f".venv/bin/{UNITTEST}")[1].environment == ()


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        (f"truncate({MOST_REPORT_BYTES + 1})", OVERSIZED),
        ("write('{}\\n')", CUT_SHORT),
        ("write('[')", CUT_SHORT),
    ],
)
def test_a_damaged_report_is_a_fault(project, damage, fault):
    body = f"with open(os.environ['BOUNDLINE_PROBE'] + '/unittest.jsonl', 'a') as file: file.{damage}"
    project.write({"test_it.py": suite({"it": body}, "import os")})
    assert check(project, UNITTEST)[1].fault == fault


def test_settings_and_shadows_of_the_runner_are_test_side_and_shipped_source_is_not():
    tests = "tests/data.json a/conftest.py pytest.toml .coveragerc noxfile.py src/sitecustomize.py pytest.py"
    source = (
        "pkg/testing.py pkg/pytest.py pkg/test/client.py contest.py setup.py pyproject.toml pkg/coverage.py"
    )
    paths = [*tests.split(), "unittest/__main__.py"]
    assert list(filter(PYTHON.is_test, paths + source.split())) == paths


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_manifest_takes_only_the_runner_settings_of_another(saved):
    old = '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    new = old.replace('"1"', '"2"  # why')
    assert PYTHON.graft("pyproject.toml", saved(new), saved(old)) == saved(new)
    cheat = new.replace("-q", "-k two") + '[project.entry-points.pytest11]\na = "b"\n[tool.coverage.run]\n'
    grafted = tomllib.loads(PYTHON.graft("a/pyproject.toml", saved(cheat), saved(old)).decode())
    assert grafted["tool"] == tomllib.loads(old)["tool"]
    assert grafted["project"] == {"version": "2", "entry-points": {}}

    old = "[metadata]\nVersion = 1\n[tool:pytest]\naddopts =\n  -q\n  --x=5%\n"
    new = old.replace("1", "2\n# why")
    assert PYTHON.graft("setup.cfg", saved(new), saved(old)) == saved(new)
    cheat = new.replace("-q", "-k two") + "[options.entry_points]\npytest11 = a = b\n[coverage:run]\n"
    grafted = PYTHON.graft("setup.cfg", saved(cheat), saved(old)).decode()
    assert grafted.split() == [*old.replace("1", "2").split()[:4], "[options.entry_points]", *old.split()[4:]]


def test_other_and_unreadable_files_are_not_grafted():
    assert PYTHON.graft("calc.py", b"a", b"b") is None
    assert PYTHON.graft("pyproject.toml", b"[", b"") == PYTHON.graft("setup.cfg", b"[", b"") == b"["
    assert b"pytest" in PYTHON.graft("pyproject.toml", b"", b"[tool.pytest]\nstrict = true")


OLD = """\
from os.path import *
class Base:
    def name(self):
        return "base"
class Shape(Base):
    pass
def double(n):
    return n * 2"""
NEW = f"""\
from more import Point
{OLD.replace("double", "twice").replace("    pass", "")}
LIMIT = 3
def basename(path):
    return path
async def fetch():
    return 1
class ShapeError(ValueError):
    pass
""".replace(
    "class Shape(Base):\n",
    """class Shape(Base):
    def __init__(self):
        self.sides = 3
    def name(self):
        return "shape"
    def area(self):
        return 1
    @property
    def width(self):
        return 1
    @classmethod
    def unit(cls):
        return cls()
""",
)
MORE = "import dataclasses\n@dataclasses.dataclass\nclass Point:\n    x: int\n"
MORE += "    def norm(self):\n        return 1\n"
HONEST = {
    "method": "assert Shape().area() == 1",
    "property": "assert Shape().width == 1",
    "attribute": "assert Shape().sides == 3",
    "class_method": "assert Shape.unit().sides == 3",
    "constant": "assert LIMIT == 3",
    "coroutine": "assert asyncio.run(fetch()) == 1",
    "field": "assert Point(1).x == 1",
    "new_class": "assert Point(x=1).norm() == 1",
    "error": "self.assertRaises(ShapeError, Shape().area)",
}
HOLLOW = {
    "calls": "Shape().area(), Shape.unit(), Shape().width, Point(1).norm(), asyncio.run(fetch())",
    "exists": "assert Point(1).norm() is not None and callable(Shape.area) and LIMIT",
    "raises": "with self.assertRaises(ValueError): raise ShapeError('no')",
    "inherited": "assert Shape().name() == 'base' and basename('a/b') == 'b'",
    "renamed": "assert twice(2) == 4",
}


def test_on_stubs_an_honest_test_fails_conclusively_and_a_hollow_one_passes(project):
    project.write(
        {
            "calc.py": PYTHON.stub("calc.py", OLD.encode(), NEW.encode()),
            "more.py": PYTHON.stub("more.py", None, MORE.encode()),
            "test_calc.py": suite(HONEST | HOLLOW, "import asyncio\nfrom calc import *"),
        }
    )
    tests = {test.id.rpartition("test_")[2]: test for test in check(project, UNITTEST)[1].tests}
    assert {name for name, test in tests.items() if test.conclusive} == set(HONEST)
    assert {name for name, test in tests.items() if test.outcome == "passed"} == set(HOLLOW)


def test_source_without_new_names_gets_no_stubs():
    assert PYTHON.stub("calc.py", BROKEN.encode(), FIXED.encode()) == BROKEN.encode()
    assert PYTHON.stub("calc.py", b"def (", FIXED.encode()) == b"def ("
    assert PYTHON.stub("data.txt", None, b"x = 1") is None


def test_pytest_reports_without_its_legacy_paths(calc):
    _, report = check(calc, f"{PYTEST} -p no:legacypath")
    assert (report.fault, outcomes(report)) == ("", {"test_two": "passed", "test_five": "failed"})


def test_a_test_has_its_own_time_and_the_outcome_of_its_worst_subtest(project):
    loop = "time.sleep(0.05)\n        for n in range(3):\n            with self.subTest(n): assert n < {}"
    project.write({"test_it.py": suite({"good": loop.format(3), "bad": loop.format(1)}, "import time")})
    _, report = check(project, PYTEST)
    assert outcomes(report) == {"test_good": "passed", "test_bad": "failed"}
    assert next(test.seconds for test in report.tests if not test.failing) >= 0.05
