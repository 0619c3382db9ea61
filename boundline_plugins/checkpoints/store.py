"""The `Checkpoints` service: plain files named by their hash, which only the user can read."""

import hashlib
import json
import os
import shutil
from pathlib import Path

from boundline_core.api import BoundlineError, Entry, Exit, Tree

VERSION = 1
_MANY = 32  # for more files than this, one sync of everything is quicker than one each


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / ".boundline" / "checkpoints"
        self._objects, self._drafts = self._folder / "objects", self._folder / "drafts"

    def save(self, tree: Tree) -> None:
        manifest = self._folder / f"{tree.id}.json"
        if manifest.exists():
            return
        self._make_folders()
        stored = {file.name for file in self._objects.iterdir()}
        missing = {entry.digest: path for path, entry in tree.files.items() if entry.digest not in stored}
        for digest, path in missing.items():
            self._copy(self._root / path, digest)
        self._publish({digest: self._objects / digest for digest in missing})
        files = {path: [entry.digest, entry.mode] for path, entry in tree.files.items()}
        (self._drafts / manifest.name).write_text(json.dumps({"version": VERSION, "files": files}))
        self._publish({manifest.name: manifest})

    def load(self, tree_id: str) -> Tree:
        manifest = self._folder / f"{tree_id}.json"
        try:
            tree = Tree(
                {path: Entry(*entry) for path, entry in json.loads(manifest.read_bytes())["files"].items()}
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(manifest) from error
        if tree.id != tree_id:
            raise _damaged(manifest)
        return tree

    def put(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        if not (self._objects / digest).exists():
            self._make_folders()
            (self._drafts / digest).write_bytes(content)
            self._publish({digest: self._objects / digest})
        return digest

    def get(self, digest: str) -> bytes:
        file = self._objects / digest
        if not file.is_file() or hashlib.sha256(content := file.read_bytes()).hexdigest() != digest:
            raise _damaged(file)
        return content

    def _make_folders(self) -> None:
        for folder in (self._folder, self._objects, self._drafts):
            folder.mkdir(mode=0o700, exist_ok=True)

    def _copy(self, file: Path, digest: str) -> None:
        draft = self._drafts / digest
        if file.is_symlink():
            draft.write_bytes(os.fsencode(file.readlink()))
        else:
            shutil.copyfile(file, draft)
        with draft.open("rb") as copy:
            if hashlib.file_digest(copy, "sha256").hexdigest() != digest:
                raise BoundlineError(
                    f"{file} changed while it was being saved. If it always does, have git ignore it.",
                    code="checkpoint_failed",
                    next_command="boundline run",
                    exit_code=Exit.PAUSED,
                )

    def _publish(self, targets: dict[str, Path]) -> None:
        """Give drafts their real names, once their bytes are on the disk."""
        if len(targets) > _MANY:
            os.sync()
        for name, target in targets.items():
            if len(targets) <= _MANY:
                _sync(self._drafts / name)
            (self._drafts / name).replace(target)
        for folder in {target.parent for target in targets.values()}:
            _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _damaged(file: Path) -> BoundlineError:
    return BoundlineError(
        f"The checkpoint file {file} is missing or damaged.",
        code="checkpoint_damaged",
        next_command="boundline status",
    )
