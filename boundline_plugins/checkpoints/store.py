"""The `Checkpoints` service: plain files named by their hash, which only the user can read."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from boundline_core.api import BoundlineError, Entry, Exit, Tree
from boundline_plugins.checkpoints.parts import Parts

VERSION = 1
_SEAL = 10**9  # every object's modification time. One with another may be damaged, and is compared anew
_MANY = 32  # for more files than this, one sync of everything is quicker than one each


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / ".boundline" / "checkpoints"
        self._objects = self._folder / "objects"
        self._trees = self._folder / "trees"
        self._drafts = self._folder / "drafts"
        self._sound: set[Path] = set()  # written or checked by this process
        self._last = Parts()  # of the tree that was saved last
        self._size: int | None = None

    def save(self, tree: Tree, room: int | None = None) -> bool:
        manifest = self._trees / f"{tree.id}.json"
        if manifest in self._sound:
            return True
        changed, stored = self._last.tree.edits_to(tree), self._stored
        missing = {
            entry.digest: path
            for path, edit in changed.items()
            if (entry := edit.after) and entry.digest not in stored and entry.digest and entry.is_protected
        }
        with _unless_changing():
            if room is not None and missing and self._size_of(missing.values()) > room:
                return False
            drafts = dict[Path, Path]()
            for name, path in missing.items():
                drafts |= self._draft(self._objects / name, self._content(path, name))
        parts, fresh = self._last.following(tree, changed)
        for name, content in fresh.items():
            drafts |= self._draft(self._objects / name, content)
        names = list(parts.names.values())
        self._publish(drafts)
        self._publish(self._draft(manifest, json.dumps({"version": VERSION, "parts": names}).encode()))
        self._last = parts
        return True

    def load(self, tree_id: str) -> Tree:
        """It shares entries with the tree that was saved last, so as not to take their memory twice."""
        last, files = self._last, dict[str, Entry]()
        at_hand = last.by_name()
        for part in self._parts_of(tree_id):
            if part in at_hand:
                files.update((path, last.tree.files[path]) for path in at_hand[part])
            else:
                files.update((path, Entry(name, mode)) for path, name, mode in json.loads(self.get(part)))
        tree = Tree(files)
        if tree.id != tree_id:
            raise _damaged(self._trees / f"{tree_id}.json")
        return tree

    def put(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()
        self._publish(self._draft(self._objects / name, content))
        return name

    def get(self, digest: str) -> bytes:
        file = self._objects / digest
        if not file.is_file() or hashlib.sha256(content := file.read_bytes()).hexdigest() != digest:
            raise _damaged(file)
        return content

    def size(self) -> int:
        if self._size is None:
            files = (file for folder in (self._objects, self._trees) for file in _files_in(folder))
            self._size = sum(file.stat().st_size for file in files)
        return self._size

    def keep_only(self, trees: Collection[str], digests: Collection[str]) -> None:
        parts = {name for tree_id in trees for name in self._parts_of(tree_id)}
        wanted = {*digests, *parts, *(f"{tree_id}.json" for tree_id in trees)}
        wanted.update(name for part in parts for _, name, _ in json.loads(self.get(part)))
        for folder in (self._trees, self._objects, self._drafts):  # no tree outlives its files
            for file in _files_in(folder):
                if file.name not in wanted:
                    Path(file).unlink()
        self._sound, self._last, self._size = set(), Parts(), None
        vars(self).pop("_stored", None)

    @cached_property
    def _stored(self) -> set[str]:
        """The sealed objects. It is first asked for by a writer, so drafts are a crash's litter."""
        shutil.rmtree(self._drafts, ignore_errors=True)
        for folder in (self._folder, self._objects, self._trees, self._drafts):
            folder.mkdir(mode=0o700, exist_ok=True)
        _sync(self._folder)
        return {file.name for file in _files_in(self._objects) if file.stat().st_mtime == _SEAL}

    def _parts_of(self, tree_id: str) -> list[str]:
        manifest = self._trees / f"{tree_id}.json"
        try:
            saved = json.loads(manifest.read_bytes())
            if saved["version"] > VERSION:
                message = f"{manifest} has format version {saved['version']}. Upgrade Boundline."
                raise BoundlineError(message, code="version_unknown", next_command="boundline --version")
            return [str(name) for name in saved["parts"]]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(manifest) from error

    def _size_of(self, paths: Iterable[str]) -> int:
        return sum((self._root / path).lstat().st_size for path in paths)

    def _content(self, path: str, digest: str) -> bytes:
        file = self._root / path
        content = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
        if hashlib.sha256(content).hexdigest() != digest:
            raise _changing(file)
        return content

    def _draft(self, target: Path, content: bytes) -> dict[Path, Path]:
        """A draft for `target`, unless it holds `content` already. A damaged one is moved aside."""
        if target in self._sound:
            return {}
        stored = self._stored
        if target.exists():
            if target.read_bytes() == content:
                os.utime(target, (_SEAL, _SEAL))
                stored.add(target.name)
                self._sound.add(target)
                return {}
            damaged = self._folder / "damaged"
            damaged.mkdir(exist_ok=True)
            target.replace(damaged / target.name)
        return {target: _write_privately(self._drafts / target.name, content)}

    def _publish(self, drafts: Mapping[Path, Path]) -> None:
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
        self._stored.update(target.name for target in drafts)
        if len(drafts) <= _MANY:
            self._sound.update(drafts)


def _files_in(folder: Path) -> list[os.DirEntry[str]]:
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


@contextlib.contextmanager
def _unless_changing() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise _changing(error.filename) from None


def _changing(file: Path) -> BoundlineError:
    return BoundlineError(
        f"{file} changed while it was being saved. If it always does, have git ignore it.",
        code="checkpoint_failed",
        next_command="boundline run",
        exit_code=Exit.PAUSED,
    )


def _damaged(file: Path) -> BoundlineError:
    return BoundlineError(
        f"The checkpoint file {file} is missing or damaged.",
        code="checkpoint_damaged",
        next_command="boundline checkpoint list",
    )
