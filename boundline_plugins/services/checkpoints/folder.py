"""A folder of plain files named by their hash, which only the user can read."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

_SEAL = 10**9  # every object's modification time. One with another may be damaged, and is compared anew
_EMPTY = hashlib.sha256().hexdigest()
_MANY = 32  # for more files than this, one sync of everything is quicker than one each


class Shelf:
    """`objects/` and `trees/` in one folder. A file is first drafted, and then published."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.objects = folder / "objects"
        self.trees = folder / "trees"
        self.damaged = folder / "damaged"
        self._drafts = folder / "drafts"
        self._marks = folder / "ignored"
        self.sound: set[Path] = set()  # written or checked by this process
        self._size: int | None = None

    @cached_property
    def sealed(self) -> set[str]:
        """The sealed objects. It is first asked for by a writer, so drafts are what a crash left."""
        shutil.rmtree(self._drafts, ignore_errors=True)
        for folder in (self.folder, self.objects, self.trees, self._drafts):
            folder.mkdir(mode=0o700, exist_ok=True)
        _sync(self.folder)
        return {file.name for file in files_in(self.objects) if file.stat().st_mtime == _SEAL}

    @cached_property
    def marked(self) -> set[str]:
        """The objects that were first seen as the content of an ignored file."""
        return {file.name for file in files_in(self._marks)}

    def mark(self, names: Iterable[str]) -> None:
        for name in set(names) - self.marked - {_EMPTY}:
            self.folder.mkdir(0o700, exist_ok=True)
            self._marks.mkdir(0o700, exist_ok=True)
            (self._marks / name).touch()
            self.marked.add(name)

    def size(self) -> int:
        if self._size is None:
            files = [*files_in(self.objects), *files_in(self.trees)]
            self._size = sum(file.stat().st_size for file in files)
        return self._size

    def draft(self, target: Path, content: bytes) -> dict[Path, Path]:
        """Return a draft for `target`, unless it holds `content` already. A damaged one is moved aside."""
        if target in self.sound:
            return {}
        sealed = self.sealed
        if target.exists():
            if target.read_bytes() == content:
                os.utime(target, (_SEAL, _SEAL))
                sealed.add(target.name)
                self.sound.add(target)
                return {}
            self.damaged.mkdir(exist_ok=True)
            target.replace(self.damaged / target.name)
        return {target: _write_privately(self._drafts / target.name, content)}

    def publish(self, drafts: Mapping[Path, Path]) -> None:
        """Give drafts their real names, once their bytes are on the disk."""
        size = self.size()
        if len(drafts) > _MANY:
            os.sync()
        for target, draft in drafts.items():
            if len(drafts) <= _MANY:
                _sync(draft)
            size += draft.replace(target).stat().st_size
        for folder in {target.parent for target in drafts}:
            _sync(folder)
        self._size = size
        self.sealed.update(target.name for target in drafts)
        if len(drafts) <= _MANY:
            self.sound.update(drafts)

    def keep_only(self, names: Collection[str]) -> None:
        # In this order, so that no tree outlives its files.
        for folder in (self.trees, self.objects, self.damaged, self._drafts, self._marks):
            for file in files_in(folder):
                if file.name not in names:
                    Path(file).unlink()
        self.sound, self._size = set(), None
        vars(self).pop("sealed", None)
        vars(self).pop("marked", None)


def files_in(folder: Path) -> list[os.DirEntry[str]]:
    return list(os.scandir(folder)) if folder.is_dir() else []


def _write_privately(file: Path, content: bytes) -> Path:
    with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        stream.write(content)
    os.utime(file, (_SEAL, _SEAL))
    return file


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
