"""The `Checkpoints` service.

The trees, and the content of their tracked and unignored files, lie in the workspace, so undo works
wherever it is taken. All other content may be an ignored file's, and lies in the private store. So does a
later copy of an ignored file.
"""

import contextlib
import itertools
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from sys import intern

from boundline_core.api import BoundlineError, Edit, Entry, Exit, PrivateStore, Tree
from boundline_plugins._shared.object_store import DamagedObject, content_of, digest, files_in
from boundline_plugins.services.checkpoints.folder import CheckpointFolder
from boundline_plugins.services.checkpoints.parts import Parts

VERSION = 1


class Store:
    """The checkpoints of the files in `root`. They are kept with the `workspace`."""

    def __init__(
        self, workspace: Path, root: Callable[[], Path], ignored_among: Callable[[Collection[str]], set[str]]
    ) -> None:
        self._workspace, self._root = workspace, root
        self._ignored_among = ignored_among
        self._private_store = PrivateStore(workspace)
        self._public = CheckpointFolder(workspace / ".boundline")
        found = self._private_store.find()
        self._private = CheckpointFolder(found) if found else None
        self._is_claimed = False
        self._last = Parts()  # of the tree that was saved last

    def save(self, tree: Tree, room: int | None = None) -> bool:
        manifest = f"{tree.id}.json"
        if manifest in self._public.trees.verified:
            return True
        changed = self._last.tree.edits_to(tree)
        public, private = self._unsaved(changed)
        with _unless_changing():
            missing = public | private
            if room is not None and missing and self._size_of(missing.values()) > room:
                return False
            if private:
                self._claim_private().objects.put_all(self._read_files(private))
            parts, new_parts = self._last.following(tree, changed)
            self._public.objects.put_all(itertools.chain(self._read_files(public), new_parts.items()))
        names = list(parts.names.values())
        self._public.trees.put(manifest, json.dumps({"version": VERSION, "parts": names}).encode())
        self._last = parts
        return True

    def load(self, tree_id: str) -> Tree:
        """Read a tree. It shares entries with the one saved last, so as not to take their memory twice."""
        files: dict[str, Entry] = {}
        in_memory = self._last.by_name()
        for part in self._parts_of(tree_id):
            if part in in_memory:
                files.update((path, self._last.tree.files[path]) for path in in_memory[part])
            else:
                files.update((intern(path), Entry(name, mode)) for path, name, mode in self._rows_of(part))
        tree = Tree(files)
        if tree.id != tree_id:
            raise _damaged(self._manifest(tree_id))
        return tree

    def put(self, content: bytes) -> str:
        name = digest(content)
        folder = self._public if name in self._public.objects else self._claim_private()
        folder.objects.put(name, content)
        return name

    def get(self, digest: str) -> bytes:
        for folder in self._readable_folders():
            if digest in folder.objects:
                try:
                    return folder.objects.get(digest)
                except DamagedObject:
                    raise _damaged(folder.objects.folder / digest) from None
        raise BoundlineError(
            f"The checkpoint file {digest} is neither in {self._public.objects.folder} nor in "
            f"{PrivateStore.homes()[0]}. That of an ignored file stays with the user who ran the session.",
            code="checkpoint_damaged",
            next_command="boundline checkpoint list",
        )

    def size(self) -> int:
        return self._public.size() + (self._private.size() if self._private else 0)

    def keep_only(self, trees: Collection[str], digests: Collection[str]) -> None:
        wanted, parts = set(digests), set[str]()
        for tree_id in trees:
            wanted.add(f"{tree_id}.json")
            parts.update(self._parts_of(tree_id))
        for part in parts:
            wanted.add(part)
            wanted.update(name for _, name, _ in self._rows_of(part))
        self._public.keep_only(wanted)
        if self._private:
            self._claim_private().keep_only(wanted)
        self._last = Parts()

    def export(
        self, trees: Collection[str], digests: Collection[str], unignored: Collection[str]
    ) -> Iterator[tuple[str, bytes]]:
        """Yield these trees and this content by name. Only what is `unignored` leaves the private store."""
        parts = self._parts_among(trees)
        marked = self._private.marked_ignored() if self._private else set()
        for name in {*digests, *parts, *(name for _, name in self._files_in(parts))}:
            is_private = self._private and name in self._private.objects
            if name in self._public.objects or (is_private and name in unignored and name not in marked):
                yield name, self.get(name)
        for manifest in filter(Path.exists, map(self._manifest, trees)):
            yield manifest.name, manifest.read_bytes()

    def adopt(self, exported: Iterable[tuple[str, bytes]]) -> None:
        """Keep what another store has exported, in that order."""
        for are_manifests, items in itertools.groupby(exported, lambda item: item[0].endswith(".json")):
            if are_manifests:
                self._public.trees.put_all((Path(name).name, content) for name, content in items)
            else:
                self._public.objects.put_all((digest(content), content) for _, content in items)

    def withdraw(self, ignored: Collection[str]) -> set[str]:
        """Move out all content that no unignored path has in any tree. Return the trees' ignored paths."""
        public = self._public
        manifests = [file.name for file in files_in(public.trees.folder) if file.name.endswith(".json")]
        parts = self._parts_among(manifests)
        folders = tuple(place for place in ignored if place.endswith("/"))
        ignored_paths, ignored_content = set[str](), set[str]()
        for path, name in self._files_in(parts):
            if path in ignored or path.startswith(folders):
                ignored_paths.add(path)
                ignored_content.add(name)

        staying, roots = {*manifests, *parts}, (self._workspace, self._root())
        for path, name in self._files_in(parts):
            # One that is gone may have been a copy of an ignored file.
            is_own = name not in ignored_content or any(os.path.lexists(root / path) for root in roots)
            if is_own and path not in ignored_paths:
                staying.add(name)
        stored = [*files_in(public.damaged), *files_in(public.objects.folder)]
        if leaving := [Path(file) for file in stored if file.name not in staying]:
            contents = map(Path.read_bytes, leaving)
            self._claim_private().objects.put_all((digest(content), content) for content in contents)
        public.keep_only(staying)
        self._last = Parts()
        return {path for path in ignored_paths if not path.endswith("/")}

    def _unsaved(self, changed: Mapping[str, Edit]) -> tuple[dict[str, str], dict[str, str]]:
        """Return what the public and the private folder lack: for each hash, a path that has that content."""
        sealed = self._public.objects.sealed()
        absent = {}
        for path, edit in changed.items():
            entry = edit.after
            if entry and entry.digest and entry.is_protected and entry.digest not in sealed:
                absent[path] = entry.digest
        ignored = self._ignored_among(absent) if absent else set()
        if ignored:
            self._claim_private().mark_ignored(absent[path] for path in ignored)
        marked = self._private.marked_ignored() if self._private else set()
        public, private = {}, {}
        for path, name in absent.items():
            if path not in ignored and name not in marked:  # a marked one is a copy, such as `.env.bak`
                public[name] = path
            elif name not in self._claim_private().objects.sealed():
                private[name] = path
        return public, private

    def _parts_among(self, manifests: Iterable[str]) -> set[str]:
        parts: set[str] = set()
        for manifest in manifests:
            with contextlib.suppress(BoundlineError):  # what it lists moves out, and is still found there
                parts.update(self._parts_of(manifest.removesuffix(".json")))
        return parts

    def _files_in(self, parts: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yield each path that these parts list, with its hash there."""
        for part in parts:
            with contextlib.suppress(BoundlineError):
                yield from ((path, name) for path, name, _ in self._rows_of(part))

    def _readable_folders(self) -> Iterator[CheckpointFolder]:
        yield self._public
        if self._private:
            yield self._private
        # After copies and moves of the workspace, an object may be in a sibling's store.
        yield from map(CheckpointFolder, self._private_store.related())

    def _claim_private(self) -> CheckpointFolder:
        """Return the folder in the private store, to write to."""
        if not (self._private and self._is_claimed):
            self._private, self._is_claimed = CheckpointFolder(self._private_store.claim()), True
        return self._private

    def _manifest(self, tree_id: str) -> Path:
        return self._public.trees.folder / f"{tree_id}.json"

    def _parts_of(self, tree_id: str) -> list[str]:
        manifest = self._manifest(tree_id)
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
        files = [self._root() / path for path in paths]
        return sum(file.lstat().st_size for file in files if os.path.lexists(file))

    def _read_files(self, paths: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
        """Yield each file's hash and content. `paths` are keyed by the hash that each must still have."""
        root = self._root()
        for name, path in paths.items():
            if self._private and name in self._private.objects:
                yield name, self.get(name)
                continue
            content = content_of(root / path)
            if digest(content) != name:
                raise _changing(root / path)
            yield name, content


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
