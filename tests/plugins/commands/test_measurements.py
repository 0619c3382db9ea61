"""A measurement reads the same wherever a verdict is shown, and `check --require` is a gate."""

import json
import re
from pathlib import Path

import pytest
from measured import COUNTS, EXTENT, SOURCE, install, measured_run
from schemas import validate
from support import FIX, FIXED, GREP, UNITTEST, run

from boundline_plugins.commands.mcp import views


def report(project):
    return Path(project.boundline("report", "--json").json["path"]).read_text()


def labels(page):
    """The labels in the margin, by line of the new file."""
    rows = re.findall(r'</i><i>(\d+)</i>.*<p class="signs">(.*)</p>', page)
    return {int(line): re.findall(r'"label">([^<]*)', signs) for line, signs in rows}


def receipt(project):
    (path,) = project.root.glob("docs/evidence/*/receipt.json")
    return json.loads(path.read_text()), path.with_name("README.md").read_text()


def test_the_report_marks_each_line_until_the_change_is_undone(calc):
    measured_run(calc)
    page = report(calc)
    outside = "&lt;img src=x&gt; **`very` long** wwwwwwwwwww…"
    expected = {2: ["pinned"], 6: ["executed"], 7: ["executed"], 8: ["not executed"]}
    assert labels(page) == expected | {9: ["not measured", outside]}
    assert f'<p class="extent text">T{EXTENT[1:]}.' in page
    assert "<img" not in page
    calc.boundline("undo", "--yes")
    assert labels(report(calc)) == {}


def test_the_evidence_carries_it(calc):
    measured_run(calc)
    data, page = receipt(calc)
    validate("stored#receipt", data)
    strength = data["measurements"][0]
    assert (data["version"], strength["summary"], strength["counts"]) == (2, EXTENT, COUNTS)
    assert strength["marks"][-1] == {"path": "calc.py", "line": 8, "end_line": 8, "label": "not executed"}
    assert "changed 4, executed 2, pinned 1\n  - not executed: `calc.py:8`" in page
    verified = calc.boundline("evidence", "verify")
    assert (verified.exit_code, EXTENT in verified.stdout) == (0, True)


def test_a_receipt_without_one_keeps_the_first_version(calc):
    run(calc, FIX, check=GREP)
    data, _ = receipt(calc)
    assert (data["version"], "measurements" in data) == (1, False)


@pytest.mark.parametrize("more_files", [(), ("doubtful",)], ids=["completed", "waiting"])
def test_a_session_shows_the_extent(calc, more_files):
    status = measured_run(calc, *more_files).json
    assert calc.boundline("status").stdout.count(EXTENT) == 1
    assert EXTENT in calc.boundline("inspect").stdout
    assert (views.session(status)["extent"], views.session(status)["test_strength"]) == (EXTENT, COUNTS)


def test_check_shows_the_extent_in_every_format(calc):
    install(calc)
    calc.write({"calc.py": SOURCE})
    check = ("check", "--only", "--guardian=gauge")
    for form in ("text", "github", "sarif"):
        assert EXTENT in calc.boundline(*check, f"--format={form}").stdout
    view = views.verdict(calc.boundline(*check, "--json").json)
    assert (view["extent"], view["test_strength"]) == (EXTENT, COUNTS)


SWALLOWING = "def double(n):\n    try:\n        return n * 2\n    except Exception:\n        return 0\n"


@pytest.mark.parametrize(
    ("required", "source", "flags", "blocker"),
    [
        ("checked", FIXED, [f"--check={GREP}"], None),
        ("checked", FIXED, ["--only", "--guardian=stubs"], "require"),
        ("proven", FIXED, [f"--check={GREP}"], "require"),
        ("proven", SWALLOWING, [f"--check={UNITTEST}"], None),
        ("pinned", SWALLOWING, [f"--check={UNITTEST}"], "swallowed"),
        ("pinned", FIXED, ["--only", f"--check={UNITTEST}"], "require"),
    ],
)
def test_check_requires(calc, required, source, flags, blocker):
    calc.write({"calc.py": source})
    result = calc.boundline("check", f"--require={required}", *flags, "--json")
    blockers = [each["rule"] for each in result.json["findings"] if each["severity"] == "blocker"]
    assert result.exit_code == (1 if blocker else 0)
    assert blocker in blockers or not blocker
