"""A guardian that measures a change, in the place of a runner that reports on statements."""

from support import FIXED, GREP, run, writes

MARKUP = "<img src=x> **`very` long** " + "w" * 60
EXTENT = "the tests pin 1 of 4 changed statements; not calc.py:6"
COUNTS = {"changed": 4, "executed": 2, "pinned": 1}
SOURCE = f"""{FIXED}

def half(n):
    whole = n // 2  # a comment that is long enough to be wrapped where the screen is narrow
    if n % 2:
        return whole + 0.5
    return whole
"""
GAUGE = f"""
from boundline_core.api import TEST_STRENGTH, Finding, Guardian, Mark, Measurement, hookimpl

def marks(*rows):
    return tuple(Mark(path="calc.py", line=a, end_line=b, label=label) for a, b, label in rows)

def gauge(change, services):
    rows = (2, 2, "pinned"), (6, 8, "executed"), (9, 9, "not measured"), (8, 8, "not executed")
    yield Measurement(name=TEST_STRENGTH, summary={EXTENT!r}, counts={COUNTS!r}, marks=marks(*rows))
    yield Measurement(name="speed", summary="", marks=marks((9, 10**12, {MARKUP!r})))
    if any(file.path == "doubtful" for file in change.files):
        yield Finding(severity="risk", message="Really?")

@hookimpl
def boundline_guardians():
    return [Guardian("gauge", gauge)]
"""


def install(project):
    project.install("gauge", GAUGE, "guardians.gauge")


def measured_run(project, *more_files):
    install(project)
    files = {"calc.py": SOURCE} | dict.fromkeys(more_files, "")
    return run(project, writes(files), "--guardian=gauge", check=GREP)
