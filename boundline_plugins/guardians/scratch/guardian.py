"""A file that looks like scratch is left alone if the goal, a check or another file has a use for it."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from boundline_core.api import Change, FileChange, Finding, Services
from boundline_plugins._shared.runners.queries import named_as_tests
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.text.wording import capped
from boundline_plugins.guardians.scratch.kinds import is_trial_script, leftover
from boundline_plugins.guardians.scratch.tests import stray_tests

_ASKS_FOR_SCRIPT = re.compile(
    r"(?i)\b(add|write|create|provide|include)\b(\W+\w+){0,4}?\W+(script|example|demo|tool)"
)
_RUNS_THINGS = re.compile(
    r"(?i)(^|/)(makefile|justfile|dockerfile|noxfile\.py|package\.json|[^/]*\.(toml|ini|cfg))$"
)
_MOST_READ = 200  # of the unchanged files that may run a script


def judge(change: Change, services: Services) -> Iterator[Finding]:
    new = [file for file in change.files if file.is_new and file.path not in change.paperwork]
    suspects = _suspects(new, change, services)
    if not suspects:
        return
    used = _words_in_use(change, suspects, services)
    findings = []
    for path, kind in suspects.items():
        name = PurePosixPath(path)
        if name.name not in used and not (
            kind == "a script for trying something out" and f"/{name.stem}" in used
        ):
            message = f"This looks like {kind}, and nothing refers to it."
            fix = "Delete it. If it shows something worth keeping, make that a test of the project."
            findings.append(
                Finding(severity="warning", rule="scratch", path=path, line=1, message=message, fix=fix)
            )
    yield from capped(findings)


def _suspects(new: list[FileChange], change: Change, services: Services) -> dict[str, str]:
    """Return what each file that may be scratch looks like."""
    paths = set(services.files())
    tests = named_as_tests(services, [file.path for file in new])
    suspects = dict.fromkeys(stray_tests(tests, change, services), "a test that no check runs")
    wants_script = _ASKS_FOR_SCRIPT.search(services.goal or "")
    for file in new:
        if kind := leftover(file, paths):
            suspects[file.path] = kind
        elif not wants_script and is_trial_script(file) and not _is_a_test(file, tests):
            suspects.setdefault(file.path, "a script for trying something out")
    return suspects


def _is_a_test(file: FileChange, named: Collection[str]) -> bool:
    """At the root, a script may have a test's name and hold no test."""
    declares = rb"(?m)^\s*(async )?def test|TestCase\b|^func Test|#\[test\]|\b(it|test|describe)(\.\w+)*\("
    return (
        bool(re.search(declares, file.new or b"")) if "/" not in file.path or file.path not in named else True
    )


def _words_in_use(change: Change, suspects: Collection[str], services: Services) -> set[str]:
    """Return the words that may name a file and, after a `/`, those that may name an imported module."""
    texts = [services.goal or "", *(check.line for check in services.settings.checks)]
    for file in change.files:
        if (
            file.path not in suspects
            and file.path not in change.paperwork
            and not file.path.endswith("ignore")
        ):
            texts += (line for _, line in file.added_lines())
    runners = [path for path in services.files() if _RUNS_THINGS.search(path) and path not in suspects]
    texts += (Source.on_disk(services.root, path).text for path in runners[:_MOST_READ])
    words = set[str]()
    for line in "\n".join(texts).splitlines():
        words.update(word.rstrip(".") for word in re.findall(r"[\w.~-]+", line))
        if re.search(r"\b(import|require|from|mod|use)\b|-m |\w:\w", line):
            words.update(f"/{word}" for word in re.findall(r"[\w-]+", line))
    return words
