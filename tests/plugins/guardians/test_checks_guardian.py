"""What the `checks` guardian makes of a change, when a script gives the results of its check."""

import contextlib

import attrs
import pytest
from judged import file_change
from recorded import Recorded, result

from boundline_core import api
from boundline_plugins._shared.sessions.check_events import BaselineRecorded
from boundline_plugins.guardians.checks import memory
from boundline_plugins.guardians.checks.baseline import take_baselines
from boundline_plugins.guardians.checks.guardian import judge
from boundline_plugins.guardians.checks.service import identity

CHECK = api.Check(command="test")
SOURCE = {"calc.py": ("def double(): 1\n", "def double(): 2\n")}
TESTS = {"t.py": ("def a(): 1\n", "def a(): 2\n")}


@pytest.fixture(autouse=True)
def no_earlier_command(monkeypatch):
    monkeypatch.setattr(memory, "recall", lambda *arguments: {})
    monkeypatch.setattr(memory, "remember", lambda *arguments: None)


class Session(Recorded):
    """The services and the `Checks` service of a session.

    `script` has the check's result by the files that are as they were: `new`, `old_tests`, `old_source`
    or `old`. Where only one side changes, `old` and `new` are enough. A list has the results in turn.
    """

    def __init__(self, root, edits, script, inherited=(), **settings):
        super().__init__("guardians.checks", root, checks=(CHECK,), **settings)
        self.add(api.SessionStarted)
        self.effects, self.runs, self.in_copy = self, [], True
        self._files = tuple(file_change(path, *sides) for path, sides in edits.items())
        self._script, self._inherited, self._tree, self._results = script, inherited, "new", {}

    def change(self, **fields):
        recent = tuple(file.path for file in self._files)
        return api.Change(files=self._files, base="old", tree="new", accepted="old", recent=recent, **fields)

    def get(self, protocol):
        return self

    def inherited_events_of(self, cls):
        return self._inherited

    @contextlib.contextmanager
    def trial(self, contents, notice, is_baseline=False):
        if len(contents) == len(self._files):
            self._tree = "old"
        else:
            self._tree = "old_tests" if "t.py" in contents else "old_source"
        yield
        self._tree = "new"

    def in_workspace(self):
        return contextlib.nullcontext(False)

    def run(self, check, only=()):
        scripted = self._script[self._tree]
        if isinstance(scripted, list):
            scripted = scripted.pop(0) if scripted[1:] else scripted[0]
        ran = attrs.evolve(result(scripted) if isinstance(scripted, str) else scripted, tree=self._tree)
        if ran.report:
            ran = attrs.evolve(ran, report=attrs.evolve(ran.report, ran_source=True))
        if not only:
            self.runs.append(self._tree)
            self._results[self._tree] = ran
        return ran

    def recorded(self, check, tree_id):
        return self._results.get(tree_id)

    def verdict(self, **fields):
        """The proof, and the severity and rule of each finding."""
        return [
            each.proof if isinstance(each, api.Evidence) else f"{each.severity} {each.rule}".strip()
            for each in judge(self.change(**fields), self)
        ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("+a -b", "+a +b", ["proven"]),
        ("+a", "+a", ["checked"]),
        ("+a -b", "-a +b", ["blocker new-failure"]),
        ("+a -b", "+a -b", ["blocker old-failure"]),
        ("+a -b", "+a", ["blocker missing"]),
        ("+a !more", "+a +more.b", ["proven"]),
        (result("!calc !t", path=None), "+t.a", ["proven"]),
        (result(None, exit_code=1), result(None), ["checked"]),
        (result("", exit_code=5), result("", exit_code=5), ["unverified", "risk unverified"]),
        ("", "", ["unverified", "risk unverified"]),
        ("+a", result("+a", copies={"calc.py": "/installed/calc.py"}), ["unverified", "risk unverified"]),
        ("+a", result(None), ["blocker fault"]),
        (["-a", "+a"], "+a", ["checked", "warning flaky"]),
        ("+a", ["-a", "+a"], ["checked", "warning flaky"]),
        ("+a", ["-a", "+a", "-a"], ["blocker flaky"]),
        (["-a", "-a", "+a"], "+a", ["warning not-the-change", "checked"]),
    ],
    ids=[
        "a fix",
        "no test fails without it",
        "a wrong fix",
        "no fix",
        "a test is gone",
        "a file of tests loads now",
        "source that does not load is no test",
        "an exit status proves nothing",
        "pytest finds no test",
        "unittest finds no test",
        "the tests run another copy",
        "no report",
        "flaky before",
        "flaky now",
        "it passes only alone",
        "something else fixed it",
    ],
)
def test_a_change_to_the_source(tmp_path, old, new, expected):
    assert Session(tmp_path, SOURCE, {"old": old, "new": new}).verdict() == expected


@pytest.mark.parametrize(
    ("old", "old_tests", "old_source", "new", "expected"),
    [
        ("+a", "+a", "+a *b", "+a +b", ["proven"]),
        ("+a", "+a", "+a -b", "+a +b", ["checked"]),
        ("+a", "+a", ["+a *b", "+a +b"], "+a +b", ["checked"]),
        ("+a", "+a", "+b", "+b", ["checked"]),
        ("+a", "-a", "+a", "+a", ["risk old-tests", "checked"]),
        ("+a +b", "+a +b", "+a", "+a ?b", ["risk skipped", "checked"]),
        ("+a +b", "+a +b", "+a", "+a", ["risk missing", "checked"]),
    ],
    ids=[
        "a new test fails without it",
        "only for want of a name",
        "only once",
        "a rename",
        "an old test fails",
        "a test is skipped",
        "a test is gone",
    ],
)
def test_a_change_to_both_sides(tmp_path, old, old_tests, old_source, new, expected):
    script = {"old": old, "old_tests": old_tests, "old_source": old_source, "new": new}
    assert Session(tmp_path, SOURCE | TESTS, script).verdict() == expected


def test_a_failing_test_that_is_skipped_instead_waits_for_a_person(tmp_path):
    verdict = Session(tmp_path, TESTS, {"old": "+a -b", "new": "+a ?b"}).verdict()
    assert verdict == ["risk skipped", "checked"]


def test_tolerated_failures_do_not_stand_in_the_way_of_a_proof(tmp_path):
    session = Session(tmp_path, SOURCE, {"old": "-a -b", "new": "+a -b"}, allow_old_failures=True)
    assert session.verdict() == ["proven", "warning old-failure"]


@pytest.mark.parametrize(
    ("old", "new", "tests", "expected"),
    [
        ("+a -b", "+a -b", (), []),
        ("+a -b", "-a +b", (), ["blocker new-failure"]),
        ("+a -b", "+b", (), ["blocker missing"]),
        ("+a -b", "+a -b", ("b",), ["blocker step-target"]),
        ("+a", "+a", ("b",), ["blocker step-target"]),
        ("-t.py::T::b", "+t.py::T::b", ("t.b",), []),
    ],
    ids=["left for later", "broken", "gone", "its test fails", "its test is not there", "loosely named"],
)
def test_a_step_must_break_nothing_and_pass_its_own_tests(tmp_path, old, new, tests, expected):
    session = Session(tmp_path, SOURCE, {"old": old, "new": new})
    assert session.verdict(final=False, step=api.Step(intent="Work", tests=tests)) == expected


def test_a_check_that_is_added_midway_gets_one_baseline_on_the_original_files(tmp_path):
    session = Session(tmp_path, SOURCE, {"old": "+a -b ?c", "new": "+a +b ?c"})
    take_baselines(session.change(), session)
    assert session.verdict() == ["proven"]
    assert session.runs == ["old", "new"]
    (baseline,) = session.events_of(BaselineRecorded)
    assert [test.id for test in baseline.expected_tests] == ["a", "b"]


@pytest.mark.parametrize(
    ("check", "edited", "new", "asks"),
    [
        (identity(CHECK), {"calc.py"}, "+a", True),
        (identity(CHECK), set(), "+a", False),
        ("another", {"t.py"}, "+a", True),
        ("another", {"calc.py"}, "+a", False),
        (identity(CHECK), {"t.py"}, "+a +b", False),
    ],
    ids=["the same check", "nothing landed", "its file was edited", "neither", "it is back"],
)
def test_a_test_that_an_earlier_session_removed_is_still_expected(tmp_path, check, edited, new, asks):
    earlier = BaselineRecorded(summary="", check=check, expected=(("b", "passed", "t.py"),))
    session = Session(tmp_path, SOURCE, {"old": "+a", "new": new}, inherited=[(earlier, edited)])
    assert ("risk earlier-session" in session.verdict()) == asks
