"""What git knows of a change. The user's index is only ever read."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from boundline_core.api import BoundlineError, Original, Redactor

MOST_FILE_BYTES = 50_000_000
MOST_BYTES = 1_000_000_000
RULE_FILE = re.compile(r"\.boundline/(config\.toml|workflows\.toml|guardians/[^/]+\.(?i:toml))")
_ABSENT, _SUBMODULE = "000000", "160000"
_SETTINGS = (
    *("core.fsmonitor=false", "core.splitIndex=false", "core.hooksPath=/dev/null"),
    *(
        "core.ignoreStat=false",
        "core.trustctime=true",
        "core.checkStat=default",
    ),  # so no edit goes unseen
)
_GIT = ("git", *(word for setting in _SETTINGS for word in ("-c", setting)))


@contextlib.contextmanager
def repository(root: Path, index: str | None) -> Iterator["Repository"]:
    """The one that holds `root`. During a commit, git names the `index` that it is about to commit."""
    if not shutil.which("git"):
        raise BoundlineError(
            "A change is what differs from a commit, and git is not installed.",
            code="program_missing",
            next_command="git --version",
        )
    with tempfile.TemporaryDirectory(prefix="boundline-") as scratch:
        yield Repository(root, Path(scratch), index)


class Repository:
    """Paths are relative to the workspace, and whatever lies outside it is not seen."""

    def __init__(self, root: Path, scratch: Path, index: str | None) -> None:
        self.root, self._scratch = root, scratch
        self._index = scratch / "index"  # a copy of the user's
        done = self._run("rev-parse", "--absolute-git-dir", "--show-toplevel", "--show-prefix")
        if done.returncode:
            raise BoundlineError(
                f"A change is what differs from a commit, but git finds no working tree in {root}: "
                f"{_said(done)}",
                code="repository_missing",
                next_command="git init" if b"not a git repo" in done.stderr else "git status",
            )
        folder, top, self.prefix = os.fsdecode(done.stdout).split("\n")[:3]
        if self.prefix and self._run("check-ignore", "--quiet", ".").returncode == 0:
            message = f"The repository {top} ignores {self.prefix}, so git knows of no change there."
            raise BoundlineError(message, code="repository_missing", next_command="git init")
        self._top = Path(top)
        given = Path(top, index or "").resolve()
        with contextlib.suppress(FileNotFoundError):  # nothing was ever added
            shutil.copy2(given if given.parent == Path(folder) else Path(folder, "index"), self._index)

    def commit(self, ref: str) -> str | None:
        done = self._run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return done.stdout.decode().strip() or None

    def merge_base(self, one: str, other: str) -> str | None:
        return self._run("merge-base", one, other).stdout.decode().strip() or None

    def untracked(self) -> list[str]:
        return self._names("ls-files", "-z", "--others", "--exclude-standard")

    def changed(self, commit: str) -> dict[str, list[str]]:
        """Each tracked file that differs from the commit, with the fields of its line in `git diff --raw`."""
        self._clear_flags()
        options = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules")
        fields = self._names("-c", "diff.autoRefreshIndex=true", "diff", *options, commit, "--")
        return {path: row[1:].split() for row, path in zip(fields[::2], fields[1::2], strict=True)}

    def originals(self, commit: str | None) -> dict[str, Original | None]:
        """The commit's version of each tracked file that differs from it, as a checkout would write it."""
        if commit is None:
            return dict.fromkeys(self._names("ls-files", "-z"))
        rows = self.changed(commit)
        blobs = {path: (row[0], row[2]) for path, row in rows.items() if row[0] not in (_ABSENT, _SUBMODULE)}
        return dict.fromkeys(rows) | (self._checked_out(blobs) if blobs else {})

    def rules(self, commit: str) -> dict[str, bytes]:
        """The commit's rule files. A link is followed within the commit."""
        listed = self._names("ls-tree", "-r", "-z", "--name-only", commit, "--", ".boundline")
        paths, found = [path for path in listed if RULE_FILE.fullmatch(path) and "\n" not in path], {}
        names = "".join(f"{commit}:{self.prefix}{path}\n" for path in paths)
        stream = io.BytesIO(self._git("cat-file", "--batch", "--follow-symlinks", stdin=names))
        for path in paths:
            *_, kind, size = stream.readline().split()
            if kind != b"blob":
                message = f"In the commit {commit[:12]}, {path} is a link that leads to no committed file."
                raise BoundlineError(
                    message, code="file_unreadable", next_command="boundline check --new-rules"
                )
            found[path] = stream.read(int(size) + 1)[:-1]
        return found

    def _clear_flags(self) -> None:
        """Have git look at the files that are marked assume-unchanged or skip-worktree.

        What a sparse checkout leaves out keeps its mark, as it is not deleted.
        """
        marked = [line for line in self._names("ls-files", "-z", "-v") if line[0] in "hsS"]
        assumed = [line[2:] for line in marked if line[0] in "hs"]
        skipped = [line[2:] for line in marked if line[0] in "sS"]
        if skipped and self._run("config", "--bool", "core.sparseCheckout").stdout.strip() == b"true":
            skipped = [path for path in skipped if os.path.lexists(self.root / path)]
        for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if paths:
                self._git("update-index", option, "-z", "--stdin", stdin="\0".join([*paths, ""]))

    def _checked_out(self, blobs: Mapping[str, tuple[str, str]]) -> dict[str, Original]:
        """Through an index of their own, so that git applies its line endings and filters."""
        names = "".join(f"{name}\n" for _, name in blobs.values())
        lines = self._git("cat-file", "--batch-check=%(objectsize)", stdin=names).splitlines()
        if not all(line.isdigit() for line in lines):
            raise BoundlineError(
                "Git has lost files of the base.", code="git_failed", next_command="git fsck"
            )
        small = {path: int(n) for path, n in zip(blobs, lines, strict=True) if int(n) <= MOST_FILE_BYTES}
        if sum(small.values()) > MOST_BYTES:
            raise BoundlineError(
                f"The change replaces more than {MOST_BYTES:,} bytes, which is too much to judge at once.",
                code="change_too_large",
                next_command="git status",
            )
        entries = "".join("{} {}\t".format(*blobs[path]) + f"{self.prefix}{path}\0" for path in small)
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        index, files = folder / "index", folder / "files"
        self._git("-C", str(self._top), "update-index", "-z", "--index-info", stdin=entries, index=index)
        self._git("checkout-index", "--all", f"--prefix={files}/", index=index)
        return {
            path: _read(files / self.prefix / path) if path in small else Original(None, int(mode, 8))
            for path, (mode, _) in blobs.items()
        }

    def _names(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._git(*arguments)).split("\0")[:-1]

    def _git(self, *arguments: str, stdin: str = "", index: Path | None = None) -> bytes:
        done = self._run(*arguments, stdin=stdin, index=index)
        if done.returncode:
            raise BoundlineError(f"Git failed: {_said(done)}", code="git_failed", next_command="git status")
        return done.stdout

    def _run(
        self, *arguments: str, stdin: str = "", index: Path | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        env = {
            **Redactor().child_environment(),
            "GIT_INDEX_FILE": str(index or self._index),
            "LANGUAGE": "en",
        }
        return subprocess.run(
            [*_GIT, *arguments], cwd=self.root, env=env, input=os.fsencode(stdin), capture_output=True
        )


def _read(file: Path) -> Original:
    content = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
    return Original(content, file.lstat().st_mode)


def _said(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
