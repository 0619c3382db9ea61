"""What the runners have in common when they read a report."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from boundline_core.api import Invocation, TestResult, parent_of

MOST_REPORT_BYTES = 100_000_000
CUT_SHORT = "its test report was cut short"
OVERSIZED = f"its test report is larger than {MOST_REPORT_BYTES // 1_000_000} MB"
FAILURES_HIDDEN = "a test that was planted to fail did not, so failures are being hidden"

_INSTALLED = {"site-packages", "dist-packages", "node_modules"}


def own_path(file: Path, root: Path) -> str | None:
    """The relative path of one of the project's own files."""
    file = file.resolve()
    if not file.is_relative_to(root) or _INSTALLED & set(file.relative_to(root).parts[:-1]):
        return None
    return file.relative_to(root).as_posix()


def own_folders(files: Iterable[str], invocation: Invocation) -> tuple[str, ...]:
    """The folders of those of these files that are in the tree. Each is absolute, or relative to the root."""
    paths = (os.path.normpath(file).removeprefix(f"{invocation.root}/") for file in files)
    return tuple(sorted(set(map(parent_of, invocation.files.intersection(paths)))))


def is_older(output: Path, path: str, invocation: Invocation) -> bool:
    """Return whether a build's output was written before the latest edit to a source file, as make would ask.

    Copying a file into a checkout is no edit, so one that is like the user's counts as no newer than theirs.
    """
    source, built = invocation.root / path, output.stat().st_mtime_ns
    if not source.is_file() or source.stat().st_mtime_ns <= built:
        return False
    users = invocation.copy_of and invocation.copy_of / path
    is_users = users and users.is_file() and users.read_bytes() == source.read_bytes()
    return not (users and is_users and users.stat().st_mtime_ns <= built)


def severity(test: TestResult) -> tuple[int, bool]:
    """Of two results for one test, the graver stands; of two alike, the one that names its file."""
    return ("skipped", "passed", "failed", "unloadable").index(test.outcome), bool(test.path)


def excerpt(text: str) -> str:
    """As much of a failure's message as a worker needs."""
    return "\n".join(line[:300] for line in click.unstyle(text).strip().splitlines()[:15])
