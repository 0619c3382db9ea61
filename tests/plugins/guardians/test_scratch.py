"""Files that were left behind, and new files that only look so."""

import pytest
from judged import findings
from support import FIXED, TESTS, ending, run, writes

from boundline_plugins.guardians import scratch

PROJECT = {"calc.py": "def double(n): return n * 2\n", "Makefile": "smoke:\n\tpython check_all.py\n"}
TRIAL = "import calc\nprint(calc.double(2))\n"


def warned(tmp_path, edits):
    return [each.path for each in findings(scratch, "scratch-files", tmp_path, PROJECT, edits)]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("reproduce_bug.py", "import calc\ncalc.double(2)\n"),
        ("repro.js", "require('./calc').double(2)\n"),
        ("src/debug_double.py", TRIAL),
        ("test_fix.py", TRIAL),
        ("edge_cases.py", TRIAL),
        ("tmp/a.py", "x = 1\n"),
        ("verify_fix.sh", "python calc.py\n"),
        ("try_it.go", "package main\nfunc main() {}\n"),
        ("calc.py.orig", ""),
        ("calc.py.rej", ""),
        ("src/calc.bak", ""),
        ("calc_old.py", PROJECT["calc.py"]),
        ("test_output.txt", "1 passed"),
        ("run.log", "1 passed"),
        ("fix.patch", "--- a"),
    ],
)
def test_scratch_gets_a_warning(tmp_path, path, text):
    assert warned(tmp_path, {path: text}) == [path]


@pytest.mark.parametrize(
    "edits",
    [
        {"debug.py": "def trace(): print(1)\n"},
        {"src/temp_units.py": "ZERO = 273\n"},
        {"convert.py": "import sys\nprint(sys.argv[1])\n"},
        {"examples/debug_it.py": TRIAL},
        {"scripts/check_links.py": TRIAL},
        {"tests/test_repro.py": "def test_repro(): assert 1\n"},
        {"tests/server.log": "GET /"},
        {"check_all.py": TRIAL},
        {"repro.py": TRIAL, "calc.py": "import repro\n"},
        {"verify.py": TRIAL, "README.md": "Run `python verify.py`.\n"},
    ],
    ids=lambda edits: next(iter(edits)),
)
def test_files_with_a_use_get_none(tmp_path, edits):
    assert warned(tmp_path, edits) == []


def test_a_test_at_the_root_is_scratch_only_if_no_check_runs_it(calc):
    files = {"calc.py": FIXED, "test_fix.py": TESTS, "test_calc_more.py": TESTS}
    result = run(calc, writes(files), check="python -m unittest discover -p 'test_calc*.py'")
    assert ending(result) == (0, "completed", "proven")
    assert [each["path"] for each in result.json["findings"] if each["rule"] == "scratch"] == ["test_fix.py"]
