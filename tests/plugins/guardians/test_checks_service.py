"""The `Checks` service on real commands, with no session around it."""

import contextlib
import os
import py_compile
from hashlib import sha256
from types import SimpleNamespace

import pytest
from invoking import shell
from recorded import Recorded
from support import CALC, FAILING, FIXED, UNITTEST

from boundline_core.api import Check, CheckRan, CommandResult, Entry
from boundline_plugins._shared.runners.results import counts
from boundline_plugins.guardians.checks.failures import failed_tests, fault
from boundline_plugins.guardians.checks.service import CheckRunner

SUITE = Check(command=UNITTEST)


class Shell(Recorded):
    """Services whose commands run at once, on a tree that never changes its id."""

    def __init__(self, project):
        super().__init__("services.checks", project.root)
        self.effects, self._project = self, project

    def change(self):
        return SimpleNamespace(tree="tree", files=())

    def entries(self):
        return {
            path: Entry(sha256((self.root / path).read_bytes()).hexdigest(), 0o644) for path in self.files()
        }

    def without_by_products(self, among):
        return contextlib.nullcontext()

    def run(self, command, env, **options):
        done = shell(self._project, command, env)
        return CommandResult(exit_code=done.returncode, output=done.stdout)


@pytest.fixture
def services(project, own_home):
    project.write(CALC)
    return Shell(project)


def test_a_failure_is_told_by_test_place_and_assertion(services):
    result = CheckRunner(services).run(SUITE)
    (finding,) = failed_tests([test for test in result.tests if test.failing], result)
    assert finding.message == f"{FAILING} fails."
    assert (finding.path, finding.line) == ("test_calc.py", 11)
    assert "7 != 10" in finding.detail


def test_a_file_that_does_not_load_hides_no_other_test_even_from_failfast(project, services):
    project.write({"test_a_broken.py": "import no_such_module\n"})
    result = CheckRunner(services).run(Check(command=f"{UNITTEST} -f"))
    assert counts(result) == "1 passed, 1 failed, 1 failed to load"


def test_source_that_does_not_load_is_not_taken_for_a_file_of_tests(project, services):
    project.write({"calc/__init__.py": "import nowhere\n"})
    result = CheckRunner(services).run(SUITE)
    assert {test.path for test in result.tests if test.outcome == "unloadable"} == {None, "test_calc.py"}


def test_exit_zero_without_a_whole_report_is_a_fault(project, services):
    before = CheckRunner(services).run(SUITE)
    project.write({"calc.py": "import os\ndef double(n):\n    os._exit(0)\n"})
    assert fault(before, CheckRunner(services).run(SUITE)).rule == "fault"


def test_stale_bytecode_is_not_run(project, services):
    source = project.root / "calc.py"
    py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    services.files = lambda: list(CALC)
    was = source.stat()
    source.write_text(FIXED)
    os.utime(source, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert CheckRunner(services).run(SUITE).passed


def test_bytecode_that_is_tracked_is_kept_and_not_run(project, services):
    source = project.root / "calc.py"
    cache = py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    source.write_text(FIXED)
    assert CheckRunner(services).run(SUITE).passed
    assert os.path.lexists(cache)


@pytest.mark.parametrize(("command", "runs"), [("true", 1), ("false", 2)])
def test_a_pass_is_reused_and_a_failure_never(services, command, runs):
    runner = CheckRunner(services)
    runner.run(Check(command=command))
    runner.run(Check(command=command))
    assert len(services.events_of(CheckRan)) == runs


def test_only_a_whole_run_of_the_same_check_is_its_recorded_result(services):
    runner, check = CheckRunner(services), Check(command="false")
    whole = runner.run(check)
    runner.run(Check(command="true"))
    services.emit(CheckRan(summary="", **{**services.journal[0].data, "partial": True, "result": None}))
    assert runner.recorded(check, "tree") == whole
    assert runner.recorded(check, "another") is None


def test_bytecode_that_no_check_wrote_is_not_run(project, services):
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    source, services.files = project.root / "calc.py", lambda: list(CALC)
    runner, was = CheckRunner(services), source.stat()
    assert not runner.run(SUITE).passed
    for text in (FIXED, CALC["calc.py"]):
        source.write_text(text)
        os.utime(source, ns=(was.st_atime_ns, was.st_mtime_ns))
        if text == FIXED:
            py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    assert not runner.run(SUITE).passed
