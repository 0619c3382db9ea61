"""Which files count. Git says so, even outside a repository, and is never written to."""

import contextlib
import functools
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from boundline_core.checkout.git import Git
from boundline_core.checkout.repository import worktrees_inside
from boundline_core.errors import BoundlineError
from boundline_core.layout import FOLDER
from boundline_core.records.tree import is_folder, parents

_Work = Callable[[], None]
_SUBMODULE = " 160000 "
_BLOCK = re.compile(rb"(?s).{1,100000}\0")  # of whole lines
_TOOL_CACHE = re.compile(r"(^|/)(__pycache__|\.[\w.-]*cache)(/|$)")


def is_tool_cache(path: str) -> bool:
    """Return whether a path is in a folder that tools fill whenever they run."""
    return bool(_TOOL_CACHE.search(path))


def listing_of(root: Path, ignore: Iterable[str], ceiling: Path | None = None) -> "GitListing | PlainListing":
    """Return the listing of a folder. No repository at or above the `ceiling` has a say in it."""
    return GitListing(root, ignore, ceiling) if Git.is_installed() else PlainListing(root, ignore)


class GitListing:
    def __init__(self, root: Path, ignore: Iterable[str], ceiling: Path | None = None) -> None:
        self._root, self._ceiling = root, ceiling
        self._ignore = [f"--exclude={pattern}" for pattern in ignore]
        self._nested: set[str] = set()

    def files(self, folder: str = "", meanwhile: _Work | None = None) -> tuple[list[str], list[str]]:
        """The tracked files, and the others. Git does not look inside a nested repository; this does."""
        tracked, others, nested = [], list[str](), list[str]()
        for line in self._ls_files(folder, "--stage", "-t", "--cached", "--others", meanwhile=meanwhile):
            if line[0] == "?":
                (nested if is_folder(line) else others).append(sys.intern(folder + line[2:]))
                continue
            tracked.append(sys.intern(folder + line.partition("\t")[2]))  # or each tree would have a copy
            if line[1:9] == _SUBMODULE:
                nested.append(f"{tracked[-1]}/")
        worktrees = worktrees_inside(self._root) if nested else ()
        for inner in filter(self._holds_files, nested):
            if inner in worktrees:  # whoever works there is no part of this tree
                continue
            self._nested.add(inner)
            for mine, theirs in zip((tracked, others), self.files(inner), strict=True):
                mine += theirs
        return tracked, others

    def ignored(self) -> list[str]:
        """The ignored files and folders, also those of the nested repositories met so far."""
        found = [
            folder + path
            for folder in filter(self._holds_files, ("", *sorted(self._nested)))
            for path in self._ls_files(folder, "--others", "--ignored", "--directory")
        ]
        # Git also lists a folder that merely holds nothing but ignored files.
        holders = {parent for path in found for parent in parents(path)}
        return [path for path in found if path not in holders and not path.startswith(f"{FOLDER}/")]

    def _holds_files(self, folder: str) -> bool:
        place = self._root / folder
        return place.is_dir() and not place.is_symlink() and any(place.iterdir())

    def _ls_files(self, folder: str, *options: str, meanwhile: _Work | None = None) -> Iterator[str]:
        place = self._root / folder
        command = ["ls-files", "-z", "--exclude-standard", *self._ignore, *options]
        with contextlib.ExitStack() as stack:
            if not (place / ".git").exists() and (folder or not self._in_repository):
                empty = stack.enter_context(tempfile.TemporaryDirectory(prefix="boundline-"))
                Git(place).run("init", "--quiet", "--bare", "--template=", empty)
                command = [f"--git-dir={empty}", f"--work-tree={place}", *command]
            done = Git(place).run(*command, meanwhile=meanwhile)
        if done.returncode:
            raise BoundlineError(
                f"Git cannot list the files in {place}: {done.stderr.decode(errors='replace').strip()}",
                code="git_failed",
                next_command="git status",
            )
        for block in _BLOCK.finditer(done.stdout):  # all at once, a large tree's would take tens of MB
            yield from os.fsdecode(block[0]).split("\0")[:-1]

    @functools.cached_property
    def _in_repository(self) -> bool:
        """False also for a workspace that its enclosing repository ignores."""
        env = {"GIT_CEILING_DIRECTORIES": str(self._ceiling)} if self._ceiling else {}
        return Git(self._root, env=env).run("check-ignore", "--quiet", ".").returncode == 1


class PlainListing:
    """For a machine without git. Only the `.gitignore` files in the workspace have a say."""

    def __init__(self, root: Path, ignore: Iterable[str]) -> None:
        self._root = root
        self._ignore = list(ignore)

    def files(self, meanwhile: _Work | None = None) -> tuple[list[str], list[str]]:
        if meanwhile:
            meanwhile()
        return [], [path for path, ignored in self._walk() if not ignored]

    def ignored(self) -> list[str]:
        return [path for path, ignored in self._walk() if ignored and not path.startswith(f"{FOLDER}/")]

    def _walk(self) -> Iterator[tuple[str, bool]]:
        from pathspec import GitIgnoreSpec

        def is_pattern(line: str) -> bool:
            """Git passes over a line that is none."""
            try:
                return bool(GitIgnoreSpec.from_lines([line]))
            except (ValueError, re.error):
                return False

        pending = [("", [("", GitIgnoreSpec.from_lines(self._ignore))])]
        for folder, rules in pending:
            with contextlib.suppress(OSError):
                text = (self._root / folder / ".gitignore").read_text("utf-8-sig", "surrogateescape")
                rules = [(folder, GitIgnoreSpec.from_lines(filter(is_pattern, text.splitlines()))), *rules]
            with contextlib.suppress(OSError):
                for item in (item for item in os.scandir(self._root / folder) if item.name != ".git"):
                    path = folder + item.name + ("/" if item.is_dir(follow_symlinks=False) else "")
                    verdicts = (spec.check_file(path.removeprefix(top)).include for top, spec in rules)
                    ignored = next((verdict for verdict in verdicts if verdict is not None), False)
                    if ignored or not is_folder(path):
                        yield path, ignored
                    else:
                        pending.append((path, rules))
