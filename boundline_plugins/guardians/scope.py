"""The `scope` guardian: a warning for each changed file that the plan does not name."""

import posixpath
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl
from boundline_plugins._shared.text.wording import some

MOST_FILES = 10  # with a warning of their own; the rest share one
_FIX = "Take the edit back, unless it is needed."


def check(change: Change, services: Services) -> Iterator[Finding]:
    steps = change.plan.steps if change.plan else ()
    named = [path for step in steps for path in step.files]
    if not named:
        return
    named += [test.partition("::")[0] for step in steps for test in step.tests]
    named += change.paperwork
    places = {posixpath.normpath(path.replace("\\", "/")) for path in named}
    globs = [place.replace("**/", "*") for place in places if "*" in place]
    unplanned = [file.path for file in change.files if not _is_planned(file.path, places, globs)]
    for path in unplanned[:MOST_FILES]:
        yield Finding(
            severity="warning",
            rule="unplanned",
            path=path,
            message=f"{path} changed, but the plan does not name it.",
            fix=_FIX,
        )
    if rest := unplanned[MOST_FILES:]:
        yield Finding(
            severity="warning",
            rule="unplanned",
            message=f"Also changed outside the plan: {some(rest)}.",
            fix=_FIX,
        )


def _is_planned(path: str, places: Collection[str], globs: Collection[str]) -> bool:
    """Return whether the plan names the file, a folder that holds it, or a pattern."""
    holders = (path, *map(str, PurePosixPath(path).parents))
    return any(each in places for each in holders) or any(fnmatchcase(path, glob) for glob in globs)


def applies(change: Change, services: Services) -> bool:
    return bool(change.files and change.plan and any(step.files for step in change.plan.steps))


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian("scope", check, applies=applies)]
