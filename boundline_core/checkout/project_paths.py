"""Naming a project's files: as the user knows them, and as a worker in a checkout must."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import attrs

from boundline_core.checkout.repository import top_of
from boundline_core.layout import pool_folders
from boundline_core.storage import digest

T = TypeVar("T")
_START = r"(?<![\w.~/-])"
_END = r"(?![\w-]|\.\w)"


def folders_for(workspace: Path) -> list[Path]:
    """Return the folder for a workspace's checkouts, in each pool."""
    return [pool / digest(os.fsencode(workspace))[:12] for pool in pool_folders()]


def place_of(top: Path, folder: Path) -> Path:
    """Return where in `folder` the copy of a repository lies: below the names of two of its parents."""
    return folder.joinpath(*top.parts[1:][-3:])


class ProjectPaths:
    """Rewrites the absolute paths of one workspace and of its checkouts, in texts and in records of them."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._own_path = re.compile(rf"{_START}{re.escape(str(workspace))}(?:/(?=[\w.])|{_END})")

    def shown(self, value: T) -> T:
        """Return `value` with the user's own paths in place of any checkout's."""
        return cast(T, _with_texts(value, self._shown))

    def relative(self, value: T) -> T:
        """Return `value` with the paths in the user's workspace made relative to it."""
        return cast(T, _with_texts(value, self._relative))

    def moved_to(self, root: Path, text: str) -> str:
        """Return `text` with the paths in the user's workspace leading into `root`."""
        workspace = str(self._workspace)
        return self._own_path.sub(lambda match: match[0].replace(workspace, str(root), 1), text)

    def _relative(self, text: str) -> str:
        return self._own_path.sub(lambda match: "" if match[0].endswith("/") else ".", text)

    def _shown(self, text: str) -> str:
        if "/checkouts/" not in text:
            return text
        for pattern, original in self._originals:
            text = pattern.sub(original.replace("\\", r"\\"), text)
        return text

    @functools.cached_property
    def _originals(self) -> list[tuple[re.Pattern[str], str]]:
        """A pattern for each part of a slot, and what it is a copy of."""

        top = top_of(self._workspace)
        above = Path(*top.parts[: -len(place_of(top, Path()).parts)])
        folders = "|".join(re.escape(str(folder)) for folder in folders_for(self._workspace))
        slot = rf"(?:{folders})/\d+"
        return [
            (re.compile(f"{slot}/files/"), str(above).rstrip("/") + "/"),
            (re.compile(rf"{slot}/environments/\w+/"), "…/"),
        ]


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_with_texts(item, change) for item in value)
    if attrs.has(type(value)):
        return attrs.evolve(value, **_with_texts(attrs.asdict(value, recurse=False), change))
    return value
