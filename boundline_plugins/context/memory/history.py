"""What a session's journal shows: the failures on each tree that was judged, and the change between two."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from boundline_core.api import (
    BaselineTaken,
    Checkpoints,
    Checks,
    FileChange,
    Services,
    Verdict,
    VerdictReached,
)
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.sessions.initial_files import withheld
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins._shared.text.wording import some
from boundline_plugins.context.memory import patterns
from boundline_plugins.context.memory.patterns import Pattern

LONGEST_FIX = 3000
MOST_FILES = 10


class JudgedTree(NamedTuple):
    seq: int
    id: str
    failures: list[Pattern]
    passed: set[str]  # the ids of tests
    verdict: Verdict | None  # None at the baseline

    @property
    def is_accepted(self) -> bool:
        """Whether its verdict has no blocker, and no risk, which may have been refused."""
        if self.verdict is None:
            return False
        return not any(finding.severity in ("blocker", "risk") for finding in self.verdict.findings)


def judged_trees(services: Services, scrub: Callable[[str], str]) -> list[JudgedTree]:
    """Return the latest baseline, and the tree of each verdict since."""
    trees = []
    since = 0
    if baselines := services.events_of(BaselineTaken):
        since = baselines[-1].seq
        trees.append(_judged_tree(since, baselines[-1].tree, None, services, scrub))
    for event in services.events_of(VerdictReached):
        if event.seq > since:
            trees.append(_judged_tree(event.seq, event.verdict.tree, event.verdict, services, scrub))
    return trees


def _judged_tree(
    seq: int, tree: str, verdict: Verdict | None, services: Services, scrub: Callable[[str], str]
) -> JudgedTree:
    results = []
    for check in services.settings.checks:
        if result := services.get(Checks).recorded(check, tree):
            results.append(result)
    findings = verdict.findings if verdict else ()
    failures = [*patterns.of_checks(results, scrub), *patterns.of_findings(findings, scrub)]
    passed = {test.id for result in results for test in result.tests if test.outcome == "passed"}
    return JudgedTree(seq, tree, failures, passed, verdict)


def changed_files(old: str, new: str, services: Services) -> list[FileChange]:
    """Return the changes that a model may be shown: source before tests, and code before the rest."""
    store = services.get(Checkpoints)
    edits = store.load(old).edits_to(store.load(new))
    paths = [path for path in edits if not (withheld(path, services) or path.startswith(".boundline/"))]
    tests = test_paths(services, paths)
    paths.sort(key=lambda path: (path in tests, not is_code(path)))
    return [FileChange(path=p, before=edits[p].before, after=edits[p].after, read=store.get) for p in paths]


def fix_for(
    failure: Pattern, files: Sequence[FileChange], scrub: Callable[[str], str]
) -> tuple[str, tuple[str, ...]]:
    """Return a diff of bounded length, and the paths in it. The files that the failure names come first."""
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
