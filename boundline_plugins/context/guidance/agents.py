"""`AGENTS.md`: the one at the repository's top, and each on the way down to a file that the task is about."""

import datetime
import posixpath
from collections.abc import Callable, Iterator
from pathlib import Path

from boundline_core.api import ContextItem, Git, RunStarted, Services, top_of
from boundline_plugins._shared.sessions.initial_files import (
    MOST_BYTES,
    NOT_IN_SNAPSHOT,
    InitialFiles,
    Unreadable,
    decode,
    withheld,
)
from boundline_plugins._shared.text.wording import some

NAME = "AGENTS.md"
MOST_LISTED = 20  # of those that do not apply


def gather(
    initial: InitialFiles, focus: Callable[[], list[str]], services: Services
) -> Iterator[ContextItem]:
    """Yield the outermost first. A nearer one adds to it, and wins where the two differ."""
    above = list(_above_the_workspace(services))
    yield from above
    paths = [path for path in initial.files if path.rpartition("/")[2].lower() == NAME.lower()]
    # Where a folder has two spellings, the usual one sorts first and is taken.
    by_folder = {posixpath.dirname(path): path for path in sorted(paths, reverse=True)}
    if "" in by_folder:
        scope = "For the files in this project" if above else ""
        yield _item(initial, by_folder.pop(""), scope, why="it is for the whole project")
    elif (services.root / NAME).exists():
        yield ContextItem(origin=NAME, left_out=NOT_IN_SNAPSHOT)

    in_hand = focus() if by_folder else []
    unserved = []
    for folder, path in sorted(by_folder.items()):
        if files := [each for each in in_hand if f"{each}/".startswith(f"{folder}/")]:
            yield _item(initial, path, f"For the files in {folder}/", why=f"it covers {some(files, 3)}")
        else:
            unserved.append(
                ContextItem(origin=path, left_out=f"out of scope: no file in hand is in {folder}/")
            )
    yield from unserved[:MOST_LISTED]


def _item(initial: InitialFiles, path: str, scope: str, *, why: str) -> ContextItem:
    try:
        text = initial.read(path).strip()
    except Unreadable as cause:
        return ContextItem(origin=path, left_out=str(cause), faulty=True)
    if text and scope:
        text = f"[{scope}. It wins over an {NAME} further up.]\n{text}"
    return ContextItem(origin=path, path=path, text=text, why=why)


def _above_the_workspace(services: Services) -> Iterator[ContextItem]:
    """Yield those of a workspace that is a folder of its repository. No snapshot has them."""
    workspace = services.workspace
    found = {
        depth: folder / NAME for depth, folder in enumerate(workspace.parents, 1) if (folder / NAME).is_file()
    }
    top = top_of(workspace) if found else workspace
    for depth, file in reversed(found.items()):
        if not file.is_relative_to(top):
            continue
        origin = "../" * depth + NAME
        try:
            text = _read_above(file, top, services)
        except Unreadable as cause:
            yield ContextItem(origin=origin, left_out=str(cause), faulty=str(cause) != NOT_IN_SNAPSHOT)
        else:
            yield ContextItem(origin=origin, text=text.strip(), why="the project lies in its folder")


def _read_above(file: Path, top: Path, services: Services) -> str:
    target = file.resolve()
    if not target.is_relative_to(top):
        raise Unreadable("it is a link that leads out of the repository")
    home = services.workspace if target.is_relative_to(services.workspace) else top
    if reason := withheld(target.relative_to(home).as_posix(), services):
        raise Unreadable(f"it is a link, and {reason}" if file.is_symlink() else reason)
    began = datetime.datetime.fromisoformat(services.events_of(RunStarted)[-1].time).timestamp()
    try:
        is_newer = max(file.lstat().st_ctime, target.stat().st_ctime) > began
        if is_newer or Git(top).output("check-ignore", "--", str(file), str(target)):
            raise Unreadable(NOT_IN_SNAPSHOT)
        with target.open("rb") as stream:
            return decode(stream.read(MOST_BYTES + 1))
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from None
