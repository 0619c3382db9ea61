"""The first context sources: briefs, failing tests, the change so far, and files."""

import contextlib
from collections.abc import Iterator

from boundline_core.api import Checks, ContextItem, ContextSource, EffectError, Services, Task, hookimpl
from boundline_plugins._shared.sensitive import SECRET_FILE, listed
from boundline_plugins._shared.wording import tail

MOST_FAILURES = 10
MOST_PATHS = 200
MOST_DIFF_CHARACTERS = 12_000


def failures(task: Task, services: Services) -> Iterator[ContextItem]:
    if task.findings:  # they say the same, and more
        return
    change, checks = services.change(), services.get(Checks)
    for check in services.settings.checks:
        result = checks.recorded(check, change.tree) or checks.recorded(check, change.base)
        if result and not result.passed:
            failing = [test for test in result.tests if test.failing]
            told = [f"{test.id}\n{test.message}" for test in failing[:MOST_FAILURES]]
            if len(failing) > MOST_FAILURES:
                told.append(f"And {len(failing) - MOST_FAILURES} more.")
            yield ContextItem(
                origin=f"Failing now: {check.command}", text="\n\n".join(told) or tail(result.output)
            )


def changes(task: Task, services: Services) -> Iterator[ContextItem]:
    is_denied = listed(services.settings.deny_paths)
    files = (
        file
        for file in services.change().files
        if not (is_denied(file.path) or SECRET_FILE.search(file.path))
    )
    diff = services.redactor.mask("".join(file.diff() for file in files))
    if len(diff) > MOST_DIFF_CHARACTERS:
        diff = f"{diff[:MOST_DIFF_CHARACTERS]}\n[The rest was cut.]"
    if diff:
        yield ContextItem(origin="The change so far", text=diff)


def files(task: Task, services: Services) -> Iterator[ContextItem]:
    paths = [path for path in services.files() if not path.startswith(".boundline/")]
    shallowest = sorted(paths, key=lambda path: (path.startswith("."), path.count("/")))[:MOST_PATHS]
    rest = [f"[And {len(paths) - MOST_PATHS:,} more.]"] if len(paths) > MOST_PATHS else []
    yield ContextItem(origin="Files", text="\n".join([*sorted(shallowest), *rest]))
    for path in task.step.files if task.step else ():
        if path in paths and not SECRET_FILE.search(path):
            with contextlib.suppress(EffectError):
                yield ContextItem(origin=path, text=services.effects.read(path))


@hookimpl
def boundline_context_sources() -> list[ContextSource]:
    return [
        ContextSource(name="briefs", gather=lambda task, services: services.briefs),
        ContextSource(name="failures", gather=failures),
        ContextSource(name="changes", gather=changes),
        ContextSource(name="files", gather=files),
    ]
