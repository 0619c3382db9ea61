"""Which edits to a Python test file can do nothing until the added tests run, and how long a few may take."""

import pytest
from judged import file_change

from boundline_core import api
from boundline_plugins.guardians.checks.time_limits import time_for
from boundline_plugins.runners.python.additions import find_added

OLD = """\
import pytest
from calc import double


class TestDouble:
    def test_two(self):
        assert abs(double(2)) == 4
"""
NEW = "\n\ndef test_new():\n    pass\n"


def added(root, new, old=OLD, others=()):
    edits = (
        file_change("tests/test_calc.py", old, new),
        *(file_change(path, None, text) for path, text in others),
    )
    files = frozenset(file.path for file in edits)
    call = api.Invocation(
        check=api.Check(command="pytest"),
        command="pytest",
        env={},
        root=root,
        scratch=root,
        files=files,
        edits=edits,
    )
    return find_added(call).names.get("tests/test_calc.py")


@pytest.mark.parametrize(
    ("new", "names"),
    [
        (OLD + "# A remark.\n", []),
        (OLD + NEW, ["test_new"]),
        (
            OLD + "\n    def test_new(self, tmp_path: pathlib.Path, n=-1) -> None: ...\n",
            ["TestDouble.test_new"],
        ),
        (OLD.replace("import double", "import double, triple") + NEW, ["triple", "test_new"]),
        ("import json\n" + OLD, ["json"]),
        (
            OLD + "@pytest.mark.parametrize('n', [1, pytest.param(2, id='b')])\ndef test_new(n): ...\n",
            ["test_new"],
        ),
        (OLD + "class TestMore:\n    def test_two(self): ...\n", ["TestMore"]),
    ],
)
def test_an_edit_that_only_adds_tests(tmp_path, new, names):
    assert added(tmp_path, new) == names


@pytest.mark.parametrize(
    "new",
    [
        OLD.replace("== 4", "== 5") + NEW,
        OLD + "\n    def test_two(self): ...\n",
        OLD + "def abs(n): return 4\n",
        OLD + "def setup_module(): ...\n",
        OLD + "\n    def setup_method(self): ...\n",
        OLD + "pytestmark = pytest.mark.xfail\n",
        OLD + "double.cache_clear()\n",
        OLD + "import patches\n",
        OLD + "from calc import patches\n",
        OLD + "from calc import *\n",
        OLD + "@pytest.fixture(autouse=True)\ndef test_new(): ...\n",
        OLD + "@patched\ndef test_new(): ...\n",
        OLD + "@pytest.mark.parametrize('n', patch())\ndef test_new(n): ...\n",
        OLD + "@pytest.mark.parametrize('n', CASES)\ndef test_new(n): ...\n",
        OLD + "def test_new(n=patch()): ...\n",
        OLD + "def test_new(n: patch()): ...\n",
        OLD + "class TestMore(Patching): ...\n",
        OLD + "class TestMore:\n    patch()\n",
        OLD + "def test_new(:\n",
    ],
)
def test_an_edit_that_may_reach_an_old_test(tmp_path, new):
    assert added(tmp_path, new, others=[("calc/patches.py", "")]) is None


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("conftest.py", "def want(request):\n    return getattr(request.module, 'WANT', 4)\n"),
        ("test_more.py", "from calc import WANT\nfrom tests.test_calc import *\n"),
    ],
)
def test_a_name_that_another_file_takes_from_this_one_is_not_new(tmp_path, path, text):
    (tmp_path / path).write_text(text)
    assert added(tmp_path, OLD + NEW, others=[(path, text)]) == ["test_new"]
    assert added(tmp_path, OLD + "WANT = 5\n", others=[(path, text)]) is None


def test_no_name_is_known_to_be_new_beside_a_star_import(tmp_path):
    old = "from base import *\n"
    assert added(tmp_path, old + NEW, old) is None


@pytest.mark.parametrize(
    ("in_copy", "fallback", "limit"), [(True, False, 53), (False, False, 333), (True, True, 1820)]
)
def test_a_few_tests_get_the_time_that_they_and_the_runners_start_took(in_copy, fallback, limit):
    quick, slow = (
        api.TestResult(id=id, outcome="passed", seconds=seconds) for id, seconds in (("a", 1), ("b", 589))
    )
    report = api.TestReport(tests=(quick, slow), fallback=fallback)
    result = api.CheckResult(command="test", tree="t", exit_code=0, output="", seconds=600, report=report)
    ran = api.CheckRan(summary="", check="c", tree="t", partial=False, result=result, in_copy=True)
    assert time_for([quick], [ran], in_copy=in_copy) == limit
