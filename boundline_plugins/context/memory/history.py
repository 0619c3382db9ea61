"""What a session's journal shows: the failures on each tree that was judged, and the change between two."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from boundline_core.api import Checkpoints, CheckResult, Checks, Event, FileChange, Services, Verdict, load
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.sessions.initial_files import withheld
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins._shared.wording import some
from boundline_plugins.context.memory import patterns
from boundline_plugins.context.memory.patterns import Pattern

LONGEST_FIX = 3000
MOST_FILES = 10


class Moment(NamedTuple):
    seq: int
    tree: str
    failures: list[Pattern]
    passed: set[str]  # the ids of tests
    verdict: Verdict | None  # None at the baseline

    @property
    def is_accepted(self) -> bool:
        """A risk may have been refused."""
        findings = self.verdict.findings if self.verdict else ()
        return bool(self.verdict) and not any(each.severity in ("blocker", "risk") for each in findings)


def moments(events: Sequence[Event], services: Services, scrub: Callable[[str], str]) -> list[Moment]:
    """The latest baseline, and each verdict since."""
    start = max((event.seq for event in events if event.kind == "baseline.taken"), default=0)
    found = []
    for event in events:
        if event.seq == start or (start < event.seq and event.kind == "verdict.reached"):
            verdict = None if event.seq == start else load(event.data["verdict"], Verdict)
            tree = verdict.tree if verdict else event.data["tree"]
            results = list(_results(tree, services))
            findings = verdict.findings if verdict else ()
            failures = [*patterns.of_checks(results, scrub), *patterns.of_findings(findings, scrub)]
            passed = {test.id for result in results for test in result.tests if test.outcome == "passed"}
            found.append(Moment(event.seq, tree, failures, passed, verdict))
    return found


def _results(tree: str, services: Services) -> Iterator[CheckResult]:
    return filter(None, (services.get(Checks).recorded(check, tree) for check in services.settings.checks))


def changed_files(old: str, new: str, services: Services) -> list[FileChange]:
    """Those that a model may be shown. Source comes before tests, and code before the rest."""
    store = services.get(Checkpoints)
    edits = store.load(old).edits_to(store.load(new))
    paths = [path for path in edits if not (withheld(path, services) or path.startswith(".boundline/"))]
    tests = test_paths(services, paths)
    paths.sort(key=lambda path: (path in tests, not is_code(path)))
    return [FileChange(path=p, before=edits[p].before, after=edits[p].after, read=store.get) for p in paths]


def fix_for(
    failure: Pattern, files: Sequence[FileChange], scrub: Callable[[str], str]
) -> tuple[str, tuple[str, ...]]:
    """A diff of bounded length that begins with the files that the failure names, and the paths in it."""
    files = sorted(
        files, key=lambda file: file.path not in failure.subjects and file.path not in failure.error
    )
    diff, paths = "", list[str]()
    for file in files[:MOST_FILES]:
        if len(diff) < LONGEST_FIX:
            diff += scrub(file.diff())
            paths.append(file.path)
    if len(diff) > LONGEST_FIX:
        diff = diff[:LONGEST_FIX].rpartition("\n")[0] + "\n[The rest was cut.]\n"
    if rest := [file.path for file in files[len(paths) :]]:
        diff += f"[It also changed {some(rest)}.]\n"
    return diff, tuple(paths)
