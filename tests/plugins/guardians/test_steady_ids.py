"""Which names are those of one test in two runs."""

import attrs
import pytest
from judged import file_change
from recorded import OUTCOMES, Recorded, result

from boundline_core.api import CheckRan, TestReport, TestResult
from boundline_plugins.guardians.checks.steady_ids import findable, with_steady_ids

SAME = [
    ("t[0b9e6c1e-52c1-4a52-9d0e-7f1d6f3a2b10]", "t[f3d1a2b4-0000-4c4c-8e8e-aabbccddeeff]"),
    ("t[<Cart object at 0x7f3a2c1d0e50>]", "t[<Cart object at 0x10aa4b2f0>]"),
    ("t[2027-01-02 18:11:20.123456]", "t[2027-01-03 07:00:01.654321]"),
    ("t[1798913487.123]", "t[1798913501.9]"),
    ("t[/tmp/tmpab_cdefg/a.json]", "t[/tmp/tmpzyxwvuts/a.json]"),
    ("pkg::TestSum[seed_42]", "pkg::TestSum[seed_977]"),
    ("a.js::listens on 127.0.0.1:43121", "a.js::listens on 127.0.0.1:5310"),
    ("a.js::holds for 0.8231778", "a.js::holds for 0.11934"),
    ("a.js::user k3j9x0q2m1", "a.js::user 8hd72kfa0z"),
    ("t[row0]", "t[<root>/data]"),
]
DIFFERENT = [
    ("a.js::case 1", "a.js::case 2"),
    ("t[404]", "t[500]"),
    ("test_issue_1234", "test_issue_5678"),
    ("a.js::adds 12345", "a.js::takes 67890"),
    ("t[5000]", "t[6000]"),  # which the change spells out
]


def ids_after(tmp_path, old, *runs, sign="+"):
    """Return the id that each later run, of a tree and a name, gives to a test that was named `old`."""
    services = Recorded("services.checks", tmp_path, [file_change("limits.py", "MOST = 5000", "MOST = 6000")])
    first = attrs.evolve(result(""), report=TestReport(tests=(TestResult(id=old, outcome=OUTCOMES[sign]),)))
    earlier = [services.add(CheckRan, check="", tree="base", partial=False, result=first)]
    found = []
    for tree, name in runs:
        report = TestReport(tests=(TestResult(id=name, outcome="passed"),))
        found += [with_steady_ids(report, tree, CheckRan.among(earlier), (), services).tests[0].id]
    return found


@pytest.mark.parametrize(("old", "new"), SAME + DIFFERENT)
def test_a_name_that_shifts_keeps_its_first_id(tmp_path, old, new):
    assert ids_after(tmp_path, old, ("new", new)) == [old if (old, new) in SAME else new]


def test_a_failure_is_matched_only_once_its_name_has_shifted_on_the_same_files(tmp_path):
    runs = ("new", "t[22222]"), ("base", "t[33333]"), ("new", "t[44444]")
    assert ids_after(tmp_path, "t[11111]", *runs, sign="-") == ["t[22222]", "t[11111]", "t[11111]"]


@pytest.mark.parametrize(
    ("id", "wanted"),
    [("a.py::t[12345]", "a.py::t"), ("a.py::t[1]", "a.py::t[1]"), ("a.Case.test_seed_7", "a.Case")],
)
def test_a_rerun_asks_for_what_holds_such_a_test(id, wanted):
    assert [test.id for test in findable([TestResult(id=id, outcome="failed")])] == [wanted]
