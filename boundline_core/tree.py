"""The tree: the path, executable bit and bytes of every file that counts."""

import contextlib
import functools
import hashlib
import os
import stat
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import attrs

from boundline_core.errors import BoundlineError, EffectError
from boundline_core.layout import FOLDER, RULE_FILES, RUNTIME_FILES
from boundline_core.storage import digest, draft_of, fingerprint, write_atomically

_NEVER = (*(f"{FOLDER}/{name}" for name in RUNTIME_FILES), ".canon/")
_SUBMODULE = "160000"
_SETTLED_NS = 2 * 10**9  # until a file is this old, a second edit could leave its timestamps unchanged


def _kind(mode: int) -> str:
    return "link" if stat.S_ISLNK(mode) else "executable" if mode & stat.S_IXUSR else "file"


@attrs.frozen
class Entry:
    """One file: the SHA-256 of its bytes, or of a link's target, and its `st_mode`.

    The whole mode is restored, but only its kind makes two entries differ.
    """

    digest: str
    mode: int = attrs.field(default=stat.S_IFREG | 0o644, eq=_kind)

    @property
    def kind(self) -> str:
        return _kind(self.mode)


@attrs.frozen
class Edit:
    """What became of one path. None means that there was no file."""

    before: Entry | None
    after: Entry | None


@attrs.frozen(slots=False)
class Tree:
    files: Mapping[str, Entry]

    @functools.cached_property
    def id(self) -> str:
        return fingerprint({path: (entry.kind, entry.digest) for path, entry in self.files.items()})

    def edits_to(self, other: "Tree") -> dict[str, Edit]:
        return {
            path: Edit(self.files.get(path), other.files.get(path))
            for path in sorted(self.files.keys() | other.files.keys())
            if self.files.get(path) != other.files.get(path)
        }


class Disk:
    """The workspace's files. Git says which are ignored, whether or not there is a repository."""

    def __init__(self, root: Path, litter: Iterable[str] = ()) -> None:
        self.root = root
        self._litter = [f"--exclude={pattern}" for pattern in litter]
        self._hashed: dict[str, tuple[tuple[int, ...], Entry]] = {}

    def scan(self, kept: Collection[str], left_out: Collection[str]) -> Tree:
        """The tree now: with `kept` even if git ignores them, and without the untracked of `left_out`."""
        found = self._list(self.root, "--cached", "--others", *self._litter)
        paths = {
            *kept,
            *RULE_FILES,
            *(path for path, tracked in found if tracked or not _within(path, left_out)),
        }
        entries = ((path, self.entry(path)) for path in sorted(paths) if not path.startswith(_NEVER))
        return Tree({path: entry for path, entry in entries if entry})

    def ignored(self) -> list[str]:
        """The ignored files and folders. A folder ends in a slash."""
        found = self._git(self.root, "--others", "--ignored", "--directory")
        # Git also lists a folder that merely holds nothing but ignored files.
        holders = {parent for path in found for parent in _parents(path.rstrip("/"))}
        return [path for path in found if path not in holders and not path.startswith(f"{FOLDER}/")]

    def entry(self, path: str) -> Entry | None:
        file = f"{self.root}/{path}"
        try:
            info = os.lstat(file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        stamp = (info.st_mtime_ns, info.st_ctime_ns, info.st_size, info.st_ino)
        if (known := self._hashed.get(path)) and known[0] == stamp:
            return known[1]
        settled = time.time_ns() - info.st_ctime_ns > _SETTLED_NS
        if stat.S_ISLNK(info.st_mode):
            entry = Entry(digest(self.content(path)), info.st_mode)
        elif stat.S_ISREG(info.st_mode):
            with Path(file).open("rb") as content:
                entry = Entry(hashlib.file_digest(content, "sha256").hexdigest(), info.st_mode)
        else:
            return None
        if settled:
            self._hashed[path] = stamp, entry
        return entry

    def content(self, path: str) -> bytes:
        """A file's bytes, or a link's target."""
        file = self.root / path
        return os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()

    def locate(self, path: str) -> str:
        """The plain, relative form of a path that a worker named, following links."""
        try:
            file = (self.root / path.replace("\\", "/")).resolve()
        except (OSError, ValueError, RuntimeError) as error:
            raise EffectError(f"{path!r} is not a usable path: {error}") from None
        if not file.is_relative_to(self.root):
            raise EffectError(f"{path} is outside the workspace.")
        relative = file.relative_to(self.root)
        if {FOLDER, ".git"} & {part.lower() for part in relative.parts}:
            raise EffectError(f"{path} belongs to git or Boundline, and is not for a worker.")
        return relative.as_posix()

    def put(self, path: str, content: bytes, mode: int) -> None:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            draft_of(file).unlink(missing_ok=True)
            draft_of(file).symlink_to(os.fsdecode(content))
            draft_of(file).replace(file)
        else:
            write_atomically(file, content, mode=stat.S_IMODE(mode))

    def remove(self, path: str) -> None:
        """Delete a file, and the folders that this leaves empty."""
        (self.root / path).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            for parent in reversed(_parents(path)):
                (self.root / parent).rmdir()

    def _list(self, folder: Path, *options: str) -> Iterator[tuple[str, bool]]:
        """Each file, and whether it is tracked. Git does not look inside a nested repository; this does."""
        for line in self._git(folder, "--stage", "-t", *options):
            tracked = not line.startswith("?")
            path = line.split("\t", 1)[1] if tracked else line[2:]
            if not (line.startswith(_SUBMODULE, 2) if tracked else path.endswith("/")):
                yield path, tracked
            elif (folder / path / ".git").exists():
                for inner, tracked in self._list(folder / path, *options):
                    yield f"{path.rstrip('/')}/{inner}", tracked

    def _git(self, folder: Path, *options: str) -> list[str]:
        with contextlib.ExitStack() as stack:
            repository = []
            if folder == self.root and not self._in_repository:
                empty = stack.enter_context(tempfile.TemporaryDirectory(prefix="boundline-"))
                _git(folder, "init", "--quiet", "--bare", "--template=", empty)
                repository = [f"--git-dir={empty}", f"--work-tree={folder}"]
            done = _git(folder, *repository, "ls-files", "-z", "--exclude-standard", *options)
        if done.returncode:
            raise BoundlineError(
                f"Git cannot list the files in {folder}: {done.stderr.decode(errors='replace').strip()}",
                code="git_failed",
                next_command="git status",
            )
        return os.fsdecode(done.stdout).split("\0")[:-1]

    @functools.cached_property
    def _in_repository(self) -> bool:
        """False also for a workspace that its enclosing repository ignores."""
        return (self.root / ".git").exists() or _git(
            self.root, "check-ignore", "--quiet", "."
        ).returncode == 1


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)


def _parents(path: str) -> list[str]:
    return [path[: index + 1] for index, character in enumerate(path) if character == "/"]


def _within(path: str, places: Collection[str]) -> bool:
    return path in places or any(parent in places for parent in _parents(path))
