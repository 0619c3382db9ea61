"""`AGENTS.md`: for each file that the task is about, the nearest one above it."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from boundline_core.api import ContextItem
from boundline_plugins._shared.prompts.focus import Focus
from boundline_plugins._shared.sessions.initial_files import NOT_IN_SNAPSHOT, InitialFiles, Unreadable
from boundline_plugins._shared.wording import some

NAME = "AGENTS.md"
MOST_LISTED = 20  # of those that do not apply


def gather(initial: InitialFiles, focus: Callable[[], Focus], root: Path) -> Iterator[ContextItem]:
    paths = [path for path in initial.files if path.rpartition("/")[2].lower() == NAME.lower()]
    # Where a folder has two spellings, the usual one sorts first and is taken.
    by_folder = {posixpath.dirname(path): path for path in sorted(paths, reverse=True)}
    if "" not in by_folder and (root / NAME).exists():
        yield ContextItem(origin=NAME, left_out=NOT_IN_SNAPSHOT)
    served: dict[str, list[str]] = {}
    focused = focus() if by_folder.keys() - {""} else Focus([], is_sure=False)
    for path in focused.paths:
        if (folder := _nearest(path, by_folder)) is not None:
            served.setdefault(folder, []).append(path)
    if "" in by_folder and not focused.is_sure:
        served.setdefault("", [])
    for folder in sorted(served):
        yield _item(initial, by_folder[folder], served[folder], [*served])
    for folder in sorted(by_folder.keys() - served.keys())[:MOST_LISTED]:
        nearer = [by_folder[each] for each in _within(folder, [*served])]
        reason = f"{some(nearer)} is nearer" if nearer else f"no file in hand is in {folder}/"
        yield ContextItem(origin=by_folder[folder], left_out=f"out of scope: {reason}")


def _nearest(path: str, by_folder: Mapping[str, str]) -> str | None:
    """Return the nearest folder at or above `path` that has such a file."""
    parts = path.split("/")
    folders = ("/".join(parts[:length]) for length in range(len(parts), -1, -1))
    return next((folder for folder in folders if folder in by_folder), None)


def _within(folder: str, others: list[str]) -> list[str]:
    prefix = f"{folder}/" if folder else ""
    return sorted(each for each in others if each != folder and each.startswith(prefix))


def _item(initial: InitialFiles, path: str, files: list[str], served: list[str]) -> ContextItem:
    try:
        text = initial.read(path).strip()
    except Unreadable as cause:
        return ContextItem(origin=path, left_out=str(cause), faulty=True)
    folder = posixpath.dirname(path)
    scope = f"For the files in {folder}/" if folder else "For all files"
    if nearer := _within(folder, served):
        scope += f", except those in {some([f'{each}/' for each in nearer])}"
    return ContextItem(
        origin=path,
        path=path,
        text=f"[{scope}.]\n{text}" if text and (folder or nearer) else text,
        why=f"it is the nearest to {some(files, 3)}" if files else "it is for the whole project",
    )
