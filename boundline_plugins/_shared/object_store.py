"""A content-addressed store: a folder of plain files named by their hash, which only the user can read."""

# ruff: noqa: PTH105, PTH110, PTH202 - for a first checkpoint, pathlib would take much of the time

import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

_SEAL = 10**9  # every object's modification time. One with another may be damaged, and is compared anew
_MANY = 32  # for more files than this, one sync of everything is quicker than one each


class DamagedObject(OSError):
    """An object's bytes do not have the hash that names it."""

    def __init__(self, file: Path) -> None:
        super().__init__(f"{file} is damaged")


class ObjectStore:
    """The objects in `folder`. Each is written as a draft and renamed, so several may add at once.

    `drafts` and `damaged` are folders for those drafts, and for objects that had to be replaced. By default,
    drafts lie among the objects, and a damaged one is overwritten. With `sync`, objects survive a power cut.
    """

    def __init__(
        self, folder: Path, *, drafts: Path | None = None, damaged: Path | None = None, sync: bool = True
    ) -> None:
        self.folder = folder
        self.verified: set[str] = set()  # written or compared by this process
        self._drafts, self._damaged, self._sync = drafts, damaged, sync
        self._sealed: set[str] | None = None
        self._size: int | None = None
        self._writer = os.urandom(4).hex()  # tells its drafts from those of others

    def __contains__(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def sealed(self) -> set[str]:
        """Return the objects that nothing has touched since they were stored. Only a writer may ask."""
        if self._sealed is None:
            self._prepare_folders()
            self._sealed = {file.name for file in files_in(self.folder) if file.stat().st_mtime == _SEAL}
        return self._sealed

    def size(self) -> int:
        if self._size is None:
            self._size = sum(file.stat().st_size for file in files_in(self.folder))
        return self._size

    def get(self, name: str) -> bytes:
        """Return an object's bytes. Raise `OSError` if it is missing, and `DamagedObject` if they changed."""
        content = (self.folder / name).read_bytes()
        if digest(content) != name:
            raise DamagedObject(self.folder / name)
        return content

    def put(self, name: str, content: bytes) -> None:
        self.put_all([(name, content)])

    def put_all(self, objects: Iterable[tuple[str, bytes]]) -> None:
        """Store pairs of a name and its bytes, holding one at a time. If `objects` raises, none is stored."""
        drafts: dict[str, str] = {}
        with contextlib.ExitStack() as drafting:
            for name, content in objects:
                if not self._has_intact(name, content):
                    if self._drafts and not drafts:
                        drafting.enter_context(_locked(self._drafts, fcntl.LOCK_SH))
                    drafts[name] = self._write_draft(name, content)
            if drafts:
                self._publish(drafts)

    def keep_only(self, names: Collection[str]) -> None:
        """Delete every other object, and every other draft or damaged copy. Nobody else may be writing."""
        for folder in (self.folder, self._damaged, self._drafts):
            if folder:
                delete_all_but(folder, names)
        self.verified, self._sealed, self._size = set(), None, None

    def _prepare_folders(self) -> None:
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self.folder.mkdir(0o700, exist_ok=True)
        if self._drafts:
            self._drafts.mkdir(0o700, exist_ok=True)
            with contextlib.suppress(OSError), _locked(self._drafts, fcntl.LOCK_EX | fcntl.LOCK_NB):
                delete_all_but(self._drafts, ())  # nobody is drafting, so a crash left them
        if self._sync:
            _fsync(self.folder.parent)

    def _has_intact(self, name: str, content: bytes) -> bool:
        """Compare the object with `content`. Seal it if they match, and otherwise keep a copy of it."""
        if name in self.verified:
            return True
        sealed = self.sealed()
        if not os.path.exists(f"{self.folder}/{name}"):
            return False
        file = self.folder / name
        if file.read_bytes() == content:
            os.utime(file, (_SEAL, _SEAL))
            sealed.add(name)
            self.verified.add(name)
            return True
        if self._damaged:
            self._damaged.mkdir(exist_ok=True)
            shutil.copy(file, self._damaged / name)
        return False

    def _write_draft(self, name: str, content: bytes) -> str:
        draft = f"{self._drafts or self.folder}/{name}.{self._writer}.draft"
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
            stream.write(content)
        os.utime(draft, (_SEAL, _SEAL))
        return draft

    def _publish(self, drafts: Mapping[str, str]) -> None:
        """Give drafts their real names, once their bytes are on the disk."""
        are_many = len(drafts) > _MANY
        if self._sync and are_many:
            os.sync()
        for name, draft in drafts.items():
            if self._sync and not are_many:
                _fsync(draft)
            os.replace(draft, file := f"{self.folder}/{name}")
            if self._size is not None:
                self._size += os.path.getsize(file)
        if self._sync:
            _fsync(self.folder)
        self.sealed().update(drafts)
        if not are_many:
            self.verified.update(drafts)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def content_of(file: Path) -> bytes:
    """Return a file's bytes or, for a symbolic link, its target."""
    return os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()  # noqa: PTH115


def files_in(folder: Path) -> list[os.DirEntry[str]]:
    return list(os.scandir(folder)) if folder.is_dir() else []


def delete_all_but(folder: Path, names: Collection[str]) -> None:
    for file in files_in(folder):
        if file.name not in names:
            Path(file).unlink()


@contextlib.contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _fsync(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
