"""The `Checkpoints` service.

The trees, and the content of their tracked and unignored files, lie in the workspace, so undo works
wherever it is taken. All other content may be an ignored file's, and lies in the private store. So does a
later copy of an ignored file.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from boundline_core.api import BoundlineError, Entry, Exit, PrivateStore, Tree
from boundline_plugins.services.checkpoints.folder import Shelf, files_in
from boundline_plugins.services.checkpoints.parts import Parts

VERSION = 1
_FOLDER = "checkpoints"


class Store:
    def __init__(self, root: Path, ignored_among: Callable[[Collection[str]], set[str]]) -> None:
        self._root = root
        self._ignored_among = ignored_among
        self._private = PrivateStore(root)
        self._inside = Shelf(root / ".boundline" / _FOLDER)
        found = self._private.find()
        self._outside = Shelf(found / _FOLDER) if found else None
        self._is_claimed = False
        self._last = Parts()  # of the tree that was saved last

    def save(self, tree: Tree, room: int | None = None) -> bool:
        inside = self._inside
        manifest = inside.trees / f"{tree.id}.json"
        if manifest in inside.sound:
            return True
        changed, sealed = self._last.tree.edits_to(tree), inside.sealed
        absent = {
            path: entry.digest
            for path, edit in changed.items()
            if (entry := edit.after) and entry.digest not in sealed and entry.digest and entry.is_protected
        }
        ignored = self._ignored_among(absent) if absent else set()
        if ignored:
            self._claimed().mark(absent[path] for path in ignored)
        marked = self._outside.marked if self._outside else set()
        ignored |= {path for path, name in absent.items() if name in marked}  # a copy, such as `.env.bak`
        public = {name: path for path, name in absent.items() if path not in ignored}
        private = {absent[path]: path for path in ignored if absent[path] not in self._claimed().sealed}
        with _unless_changing():
            missing = public | private
            if room is not None and missing and self._size_of(missing.values()) > room:
                return False
            if private:
                self._claimed().publish(self._draft_files(self._claimed(), private))
            drafts = self._draft_files(inside, public)
        parts, fresh = self._last.following(tree, changed)
        for name, content in fresh.items():
            drafts |= inside.draft(inside.objects / name, content)
        names = list(parts.names.values())
        inside.publish(drafts)
        inside.publish(inside.draft(manifest, json.dumps({"version": VERSION, "parts": names}).encode()))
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
                files.update((path, Entry(name, mode)) for path, name, mode in self._rows_of(part))
        tree = Tree(files)
        if tree.id != tree_id:
            raise _damaged(self._inside.trees / f"{tree_id}.json")
        return tree

    def put(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()
        shelf = self._inside if (self._inside.objects / name).exists() else self._claimed()
        shelf.publish(shelf.draft(shelf.objects / name, content))
        return name

    def get(self, digest: str) -> bytes:
        for shelf in self._shelves():
            if (shelf.objects / digest).is_file():
                return _read(shelf.objects / digest)
        for store in self._private.related():  # after copies and moves, it may be in a sibling's
            if (file := Shelf(store / _FOLDER).objects / digest).is_file():
                return _read(file)
        raise BoundlineError(
            f"The checkpoint file {digest} is neither in {self._inside.objects} nor in "
            f"{PrivateStore.homes()[0]}. That of an ignored file stays with the user who ran the session.",
            code="checkpoint_damaged",
            next_command="boundline checkpoint list",
        )

    def size(self) -> int:
        return sum(shelf.size() for shelf in self._shelves())

    def keep_only(self, trees: Collection[str], digests: Collection[str]) -> None:
        parts = {name for tree_id in trees for name in self._parts_of(tree_id)}
        wanted = {*digests, *parts, *(f"{tree_id}.json" for tree_id in trees)}
        wanted.update(name for part in parts for _, name, _ in self._rows_of(part))
        self._inside.keep_only(wanted)
        if self._outside:
            self._claimed().keep_only(wanted)
        self._last = Parts()

    def withdraw(self, ignored: Collection[str]) -> set[str]:
        """Move out all content that no unignored path has in any tree. Return the trees' ignored paths."""
        inside = self._inside
        manifests = [file.name for file in files_in(inside.trees) if file.name.endswith(".json")]
        parts = set[str]()
        for manifest in manifests:
            with contextlib.suppress(BoundlineError):  # what it lists moves out, and is still found there
                parts.update(self._parts_of(manifest.removesuffix(".json")))
        digests: dict[str, set[str]] = {}
        for part in parts:
            with contextlib.suppress(BoundlineError):
                for path, name, _ in self._rows_of(part):
                    digests.setdefault(path, set()).add(name)
        folders = tuple(place for place in ignored if place.endswith("/"))
        paths = {path for path in digests if path in ignored or path.startswith(folders)}
        private = set[str]().union(*(digests[path] for path in paths))
        staying = {*manifests, *parts}
        for path in digests.keys() - paths:  # one that is gone may have been a copy of an ignored file
            staying |= digests[path] if os.path.lexists(self._root / path) else digests[path] - private
        drafts = dict[Path, Path]()
        for file in (*files_in(inside.damaged), *files_in(inside.objects)):
            if file.name not in staying:
                outside, content = self._claimed(), Path(file).read_bytes()
                drafts |= outside.draft(outside.objects / hashlib.sha256(content).hexdigest(), content)
        if drafts:
            self._claimed().publish(drafts)
        inside.keep_only(staying)
        self._last = Parts()
        return {path for path in paths if not path.endswith("/")}

    def _shelves(self) -> list[Shelf]:
        return [self._inside, self._outside] if self._outside else [self._inside]

    def _claimed(self) -> Shelf:
        """Return the shelf in the private store, to write to."""
        if not (self._outside and self._is_claimed):
            self._outside, self._is_claimed = Shelf(self._private.claim() / _FOLDER), True
        return self._outside

    def _parts_of(self, tree_id: str) -> list[str]:
        manifest = self._inside.trees / f"{tree_id}.json"
        try:
            saved = json.loads(manifest.read_bytes())
            if saved["version"] > VERSION:
                message = f"{manifest} has format version {saved['version']}. Upgrade Boundline."
                raise BoundlineError(message, code="version_unknown", next_command="boundline --version")
            return [str(name) for name in saved["parts"]]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(manifest) from error

    def _rows_of(self, part: str) -> list[tuple[str, str, int]]:
        rows: list[tuple[str, str, int]] = json.loads(self.get(part))
        return rows

    def _size_of(self, paths: Iterable[str]) -> int:
        return sum((self._root / path).lstat().st_size for path in paths)

    def _draft_files(self, shelf: Shelf, paths: dict[str, str]) -> dict[Path, Path]:
        """Draft the files at `paths`, which are keyed by the hash that each must still have."""
        drafts = dict[Path, Path]()
        for name, path in paths.items():
            file = self._root / path
            content = os.fsencode(file.readlink()) if file.is_symlink() else file.read_bytes()
            if hashlib.sha256(content).hexdigest() != name:
                raise _changing(file)
            drafts |= shelf.draft(shelf.objects / name, content)
        return drafts


def _read(file: Path) -> bytes:
    content = file.read_bytes()
    if hashlib.sha256(content).hexdigest() != file.name:
        raise _damaged(file)
    return content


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
