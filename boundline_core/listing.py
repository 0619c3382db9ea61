"""Which files count. Git says so, whether or not there is a repository, and is never written to."""

import contextlib
import functools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from subprocess import DEVNULL, PIPE

from boundline_core.errors import BoundlineError
from boundline_core.layout import FOLDER
from boundline_core.tree import is_folder, parents

_SUBMODULE = " 160000 "


def _idle() -> None:
    """The default for `meanwhile`, which is other work to do while git is busy."""


class Listing:
    def __init__(self, root: Path, litter: Iterable[str] = ()) -> None:
        self._root = root
        self._litter = [f"--exclude={pattern}" for pattern in litter]
        self._nested: set[str] = set()

    def files(self, folder: str = "", meanwhile: Callable[[], None] = _idle) -> tuple[list[str], list[str]]:
        """The tracked files, and the others. Git does not look inside a nested repository; this does."""
        lines = self._ls_files(
            folder, "--stage", "-t", "--cached", "--others", *self._litter, meanwhile=meanwhile
        )
        tracked = [folder + line.partition("\t")[2] for line in lines if line[0] != "?"]
        others = [folder + line[2:] for line in lines if line[0] == "?"]
        submodules = (line.partition("\t")[2] for line in lines if line[1:9] == _SUBMODULE and line[0] != "?")
        nested = [*(f"{folder}{path}/" for path in submodules), *filter(is_folder, others)]
        others = [path for path in others if not is_folder(path)]
        for inner in nested:
            if (self._root / inner / ".git").exists():
                self._nested.add(inner)
                for mine, theirs in zip((tracked, others), self.files(inner), strict=True):
                    mine += theirs
        return tracked, others

    def ignored(self) -> list[str]:
        """The ignored files and folders, also those of the nested repositories met so far."""
        found = [
            folder + path
            for folder in ("", *sorted(self._nested))
            if not folder or (self._root / folder / ".git").exists()
            for path in self._ls_files(folder, "--others", "--ignored", "--directory")
        ]
        # Git also lists a folder that merely holds nothing but ignored files.
        holders = {parent for path in found for parent in parents(path)}
        return [path for path in found if path not in holders and not path.startswith(f"{FOLDER}/")]

    def _ls_files(self, folder: str, *options: str, meanwhile: Callable[[], None] = _idle) -> list[str]:
        place = self._root / folder
        with contextlib.ExitStack() as stack:
            repository = []
            if not folder and not self._in_repository:
                empty = stack.enter_context(tempfile.TemporaryDirectory(prefix="boundline-"))
                _git(place, "init", "--quiet", "--bare", "--template=", empty)
                repository = [f"--git-dir={empty}", f"--work-tree={place}"]
            done = _git(
                place, *repository, "ls-files", "-z", "--exclude-standard", *options, meanwhile=meanwhile
            )
        if done.returncode:
            raise BoundlineError(
                f"Git cannot list the files in {place}: {done.stderr.decode(errors='replace').strip()}",
                code="git_failed",
                next_command="git status",
            )
        return os.fsdecode(done.stdout).split("\0")[:-1]

    @functools.cached_property
    def _in_repository(self) -> bool:
        """False also for a workspace that its enclosing repository ignores."""
        root = self._root
        return (root / ".git").exists() or _git(root, "check-ignore", "--quiet", ".").returncode == 1


def _git(
    folder: Path, *arguments: str, meanwhile: Callable[[], None] = _idle
) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    with subprocess.Popen(command, cwd=folder, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as git:
        meanwhile()
        output = git.communicate()
    return subprocess.CompletedProcess(command, git.returncode, *output)
