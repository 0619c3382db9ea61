"""What git knows of a change. The user's index is only ever read."""

import contextlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from boundline_core.api import BoundlineError, Git, Original
from boundline_plugins._shared.git.names import path_at_host
from boundline_plugins._shared.object_store import content_of

MOST_FILE_BYTES = 50_000_000
MOST_BYTES = 1_000_000_000
RULE_FILE = re.compile(r"\.boundline/(config\.toml|workflows\.toml|guardians/[^/]+\.(?i:toml))")
_ABSENT, _SUBMODULE = "000000", "160000"
_MARKED = re.compile(rb"(?:^|\0)([hsS] [^\0]*)")
_SETTINGS = {
    "core.splitIndex": "false",
    "core.hooksPath": "/dev/null",
    # So that no edit goes unseen:
    "core.ignoreStat": "false",
    "core.trustctime": "true",
    "core.checkStat": "default",
}


class Blob(NamedTuple):
    mode: str
    id: str


@contextlib.contextmanager
def repository(root: Path, index: str | None) -> Iterator["Repository"]:
    """Open the repository that holds `root`. During a commit, git names the `index` that it will commit."""
    if not Git.is_installed():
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
        index_copy = scratch / "index"
        self._git = _with_index(root, index_copy)
        done = self._git.run("rev-parse", "--absolute-git-dir", "--show-toplevel", "--show-prefix")
        if done.returncode:
            raise BoundlineError(
                f"A change is what differs from a commit, but git finds no working tree in {root}: "
                f"{_error_text(done.stderr)}",
                code="repository_missing",
                next_command="git init" if b"not a git repo" in done.stderr else "git status",
            )
        folder, top, self.prefix = os.fsdecode(done.stdout).split("\n")[:3]
        if self.prefix and self._git.run("check-ignore", "--quiet", ".").returncode == 0:
            message = f"The repository {top} ignores {self.prefix}, so git knows of no change there."
            raise BoundlineError(message, code="repository_missing", next_command="git init")
        self.top = Path(top)
        given = Path(top, index or "").resolve()
        with contextlib.suppress(FileNotFoundError):  # nothing was ever added
            shutil.copy2(given if given.parent == Path(folder) else Path(folder, "index"), index_copy)

    def name(self) -> str:
        """Return what people call the workspace: its path at `origin`, such as `acme/shop`, or its folder."""
        address = self._value("config", "--get", "remote.origin.url") or ""
        return f"{path_at_host(address) or self.top.name}/{self.prefix}".strip("/")

    def commit(self, ref: str) -> str | None:
        return self._value("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def merge_base(self, one: str, other: str) -> str | None:
        return self._value("merge-base", one, other)

    def untracked(self) -> list[str]:
        return self._names("ls-files", "-z", "--others", "--exclude-standard")

    def changed(self, commit: str) -> dict[str, list[str]]:
        """Return each tracked file that differs from the commit, with its fields in `git diff --raw`."""
        self._clear_flags()
        options = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules")
        fields = self._names("-c", "diff.autoRefreshIndex=true", "diff", *options, commit, "--")
        return {path: row[1:].split() for row, path in zip(fields[::2], fields[1::2], strict=True)}

    def originals(self, commit: str | None) -> dict[str, Original | None]:
        """Return the commit's version of each tracked file that differs from it, as git would write it."""
        if commit is None:
            return dict.fromkeys(self._names("ls-files", "-z"))
        originals: dict[str, Original | None] = {}
        blobs = {}
        for path, (old_mode, _, old_id, *_) in self.changed(commit).items():
            originals[path] = None
            if old_mode not in (_ABSENT, _SUBMODULE):
                blobs[path] = Blob(old_mode, old_id)
        if blobs:
            originals.update(self._check_out(blobs))
        return originals

    def has_workspace(self, commit: str, folder: str) -> bool:
        """Whether the commit has `.boundline` in this folder, which is given from the repository's top."""
        return bool(self._value("rev-parse", "--verify", "--quiet", f"{commit}:{folder}.boundline"))

    def rules(self, commit: str) -> dict[str, bytes]:
        """Return the commit's rule files. A link is followed within the commit."""
        listed = self._names("ls-tree", "-r", "-z", "--name-only", commit, "--", ".boundline")
        paths = [path for path in listed if RULE_FILE.fullmatch(path) and "\n" not in path]
        names = "".join(f"{commit}:{self.prefix}{path}\n" for path in paths)
        stream = io.BytesIO(_checked(self._git, "cat-file", "--batch", "--follow-symlinks", stdin=names))
        found = {}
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
        assumed, skipped = [], []
        for line in map(os.fsdecode, _MARKED.findall(_checked(self._git, "ls-files", "-z", "-v"))):
            if line[0] in "hs":
                assumed.append(line[2:])
            if line[0] in "sS":
                skipped.append(line[2:])
        if skipped and self._value("config", "--bool", "core.sparseCheckout") == "true":
            skipped = [path for path in skipped if os.path.lexists(self.root / path)]
        for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if paths:
                _checked(self._git, "update-index", option, "-z", "--stdin", stdin="\0".join([*paths, ""]))

    def _check_out(self, blobs: Mapping[str, Blob]) -> dict[str, Original]:
        """Read blobs through an index of their own, so that git applies its line endings and filters."""
        readable = self._small_enough(blobs)
        entries = "".join(f"{blob.mode} {blob.id}\t{self.prefix}{path}\0" for path, blob in readable.items())
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        git = _with_index(self.root, folder / "index")
        _checked(git, "-C", str(self.top), "update-index", "-z", "--index-info", stdin=entries)
        _checked(git, "checkout-index", "--all", f"--prefix={folder}/files/")
        originals = {}
        for path, blob in blobs.items():
            if path in readable:
                file = folder / "files" / self.prefix / path
                originals[path] = Original(content_of(file), file.lstat().st_mode)
            else:
                originals[path] = Original(None, int(blob.mode, 8))
        return originals

    def _small_enough(self, blobs: Mapping[str, Blob]) -> dict[str, Blob]:
        """Return the blobs that are small enough to read. Raise if even those are too much together."""
        names = "".join(f"{blob.id}\n" for blob in blobs.values())
        sizes = _checked(self._git, "cat-file", "--batch-check=%(objectsize)", stdin=names).splitlines()
        small, total = {}, 0
        for path, size in zip(blobs, sizes, strict=True):
            if not size.isdigit():
                message = "Git has lost files of the base."
                raise BoundlineError(message, code="git_failed", next_command="git fsck")
            if int(size) <= MOST_FILE_BYTES:
                small[path] = blobs[path]
                total += int(size)
        if total > MOST_BYTES:
            raise BoundlineError(
                f"The change replaces more than {MOST_BYTES:,} bytes, which is too much to judge at once.",
                code="change_too_large",
                next_command="git status",
            )
        return small

    def _value(self, *arguments: str) -> str | None:
        return self._git.run(*arguments).stdout.decode().strip() or None

    def _names(self, *arguments: str) -> list[str]:
        return os.fsdecode(_checked(self._git, *arguments)).split("\0")[:-1]


def _with_index(root: Path, index: Path) -> Git:
    return Git(root, env={"GIT_INDEX_FILE": str(index), "LANGUAGE": "en"}, settings=_SETTINGS)


def _checked(git: Git, *arguments: str, stdin: str = "") -> bytes:
    """Return what git prints, and raise if it fails."""
    done = git.run(*arguments, stdin=os.fsencode(stdin))
    if done.returncode:
        message = f"Git failed: {_error_text(done.stderr)}"
        raise BoundlineError(message, code="git_failed", next_command="git status")
    return done.stdout


def _error_text(stderr: bytes) -> str:
    return stderr.decode(errors="replace").strip().removeprefix("fatal: ")
