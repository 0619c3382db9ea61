"""The first context sources: briefs, failing tests, the change so far, and files."""

from collections.abc import Iterator

import attrs

from boundline_core.api import ContextItem, ContextSource, EffectError, Services, Task, hookimpl
from boundline_plugins._shared.prompts.focus import failing_checks
from boundline_plugins._shared.secrets.sensitive import PrivateFiles
from boundline_plugins._shared.sessions.initial_files import withheld
from boundline_plugins._shared.source.kinds import is_document
from boundline_plugins._shared.text.wording import tail

MOST_FAILURES = 10
MOST_PATHS = 200


def briefs(task: Task, services: Services) -> Iterator[ContextItem]:
    return (attrs.evolve(brief, why="you gave it with the goal") for brief in services.briefs)


def failures(task: Task, services: Services) -> Iterator[ContextItem]:
    if any(finding.guardian == "checks" for finding in task.findings):  # they say the same, and more
        return
    for result in failing_checks(services):
        failing = [test for test in result.tests if test.failing]
        texts = [f"{test.id}\n{test.message}" for test in failing[:MOST_FAILURES]]
        if len(failing) > MOST_FAILURES:
            texts.append(f"And {len(failing) - MOST_FAILURES} more.")
        yield ContextItem(
            origin=f"Failing now: {result.command}",
            text="\n\n".join(texts) or tail(result.output),
            why="this check must pass",
        )


def changes(task: Task, services: Services) -> Iterator[ContextItem]:
    diffs, change = [], services.change()
    for file in change.files:
        if file.path in change.paperwork:
            continue
        if reason := withheld(file.path, services):
            yield ContextItem(origin=f"The change to {file.path}", left_out=reason)
        else:
            diffs.append(file.diff())
    if diffs:
        yield ContextItem(origin="The change so far", text="".join(diffs), why="it is on disk already")


def documents(task: Task, services: Services) -> Iterator[ContextItem]:
    for path in task.step.documents if task.step else ():
        reason = withheld(path, services)
        if not (reason or is_document(path)) and path in PrivateFiles(services):
            reason = "git ignores it, and it may hold secrets"
        yield _file(path, reason, "the step rests on it", services)


def files(task: Task, services: Services) -> Iterator[ContextItem]:
    paths = [path for path in services.files() if not path.startswith(".boundline/")]
    shallowest = sorted(paths, key=lambda path: (path.startswith("."), path.count("/")))[:MOST_PATHS]
    rest = [f"[And {len(paths) - MOST_PATHS:,} more.]"] if len(paths) > MOST_PATHS else []
    listing = ContextItem(origin="Files", text="\n".join([*sorted(shallowest), *rest]), why="for orientation")
    for path in task.step.files if task.step else ():
        reason = withheld(path, services) or ("" if path in paths else "not among the files")
        yield _file(path, reason, "the step names it", services)
    yield listing


def _file(path: str, reason_against: str, why: str, services: Services) -> ContextItem:
    if reason_against:
        return ContextItem(origin=path, left_out=reason_against)
    try:
        return ContextItem(origin=path, path=path, text=services.effects.read(path), why=why)
    except EffectError as error:
        return ContextItem(origin=path, left_out=f"unreadable: {error}")


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [
        ContextSource(name="briefs", gather=briefs, first=True, vital=True),
        ContextSource(name="failures", gather=failures, weight=2),
        ContextSource(name="changes", gather=changes),
        ContextSource(name="documents", gather=documents, weight=6, vital=True),
        ContextSource(name="files", gather=files, weight=2),
    ]
