"""Each finding about a changed file has a line, and each risk an id of its own."""

import pytest
from judged import file_change

from boundline_core.api import Change, Finding, Settings
from boundline_core.runtime.findings import admit, with_lines


def change(old, new):
    return Change(files=(file_change("a.py", old, new),), base="old", tree="new", accepted="old")


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("a\nb\n", "a\nc\n", 2),
        ("a\n", "a\nb\n", 2),
        ("a\nb\n", "a\n", 1),
        (None, "a\n", 1),
        ("a\nb\n", None, 1),
    ],
    ids=["edited", "appended", "cut short", "new", "deleted"],
)
def test_a_finding_about_a_whole_file_is_at_its_first_changed_line(old, new, line):
    (finding,) = with_lines([Finding(message="No.", path="a.py")], change(old, new))
    assert finding.line == line


def test_two_risks_on_lines_that_read_the_same_have_two_ids():
    risks = [Finding(message="Why?", severity="risk", path="a.py", line=line) for line in (1, 2)]
    first, second = admit(risks, "mine", change("", "x\nx\n"), Settings())
    (alone,) = admit(risks[:1], "mine", change("", "x\n"), Settings())
    assert alone.id == first.id != second.id
