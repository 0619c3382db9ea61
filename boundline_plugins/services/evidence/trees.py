"""A hash of the project's files that is the same in every clone, and which files spoil it."""

# ruff: noqa: PTH115, PTH123 - on a large tree, pathlib would take much of the time

import contextlib
import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from boundline_core.api import BoundlineError, Runner, list_files, outside, parents
from boundline_plugins._shared.git.repository import repository
from boundline_plugins._shared.secrets.scrubber import Scrubber
from boundline_plugins.services.evidence.receipt import TreeRecord

MOST_FILES = 100
_SHORT = 12
_CHUNK = 1 << 16


def describe(
    root: Path, judged: Collection[str], by_products: Iterable[str], runners: Sequence[Runner]
) -> TreeRecord:
    ignore_patterns = sorted({pattern for runner in runners for pattern in runner.litter})
    caches = sorted({name for runner in runners for name in runner.caches})
    listed, bundles = list_files(root, ignore_patterns)
    left_out = _folded({path for path in chain(listed, by_products) if path not in judged}, judged)
    ignored = _folded(set(judged).difference(listed, bundles), listed)
    files = _hashes(root, _counted(listed, left_out, caches))
    commit, differing = _changed_since(root, "HEAD", files)
    uncommitted = _counted(differing if commit else files, left_out, caches)
    uncommitted = outside(uncommitted, set(bundles))
    return TreeRecord(
        hash=_tree_hash(files),
        files=len(files),
        litter=tuple(ignore_patterns),
        caches=tuple(caches),
        left_out=tuple(left_out),
        ignored=tuple(ignored),
        commit=commit,
        uncommitted={
            path: files[path][:_SHORT] if path in files else None for path in uncommitted[:MOST_FILES]
        },
        uncommitted_count=len(uncommitted),
    )


def differences(root: Path, tree: TreeRecord) -> list[str] | None:
    """Return None if the files on disk are those of `tree`; else the changed ones that can be named."""
    listed, bundles = list_files(root, tree.litter)
    files = _hashes(root, _counted(listed, tree.left_out, tree.caches))
    if _tree_hash(files) == tree.hash:
        return None
    scrub = Scrubber(root).text
    short = {scrub(path): name[:_SHORT] for path, name in files.items()}
    changed = {path for path, name in tree.uncommitted.items() if short.get(path) != name}
    if len(tree.uncommitted) == tree.uncommitted_count:
        others = _changed_since(root, tree.commit, files)[1] if tree.commit else files
        counted = _counted(set(others).difference(bundles), tree.left_out, tree.caches)
        changed.update(path for path in counted if scrub(path) not in tree.uncommitted)
    return sorted(changed)


def counted_among(paths: Iterable[str], tree: TreeRecord) -> list[str]:
    """Return the paths that the hash of `tree` would cover."""
    return _counted(paths, tree.left_out, tree.caches)


def _counted(paths: Iterable[str], left_out: Collection[str], caches: Collection[str]) -> list[str]:
    """Return the paths that count. `.boundline/` does not, as some projects commit it and some do not."""
    names = set(caches)
    inside = outside(list(paths), {*left_out, ".boundline/"})
    return sorted(path for path in inside if names.isdisjoint(path.split("/")[:-1]))


def _folded(paths: Collection[str], others: Iterable[str]) -> list[str]:
    """Return `paths`. If they are many, a folder that holds none of the `others` stands for its files."""
    paths = [path for path in paths if not path.startswith(".boundline/")]
    if len(paths) <= MOST_FILES:
        return sorted(paths)
    shared = {folder for path in others for folder in parents(path)}
    folded = set()
    for path in paths:
        own_folders = [folder for folder in parents(path) if folder not in shared]
        folded.add(own_folders[0] if own_folders else path)
    return sorted(folded)


def _tree_hash(files: Mapping[str, str]) -> str:
    found = hashlib.sha256()
    for path in sorted(files):
        found.update(os.fsencode(f"{path}\0{files[path]}\0"))
    return found.hexdigest()


def _hashes(root: Path, paths: Iterable[str]) -> dict[str, str]:
    return {path: _file_hash(f"{root}/{path}") for path in paths}


def _file_hash(file: str) -> str:
    """Hash what git keeps: a link's target, or the executable bit and the content with CRLF read as LF."""
    mode = os.lstat(file).st_mode
    if stat.S_ISLNK(mode):
        return hashlib.sha256(b"link\0" + os.fsencode(os.readlink(file))).hexdigest()
    found = hashlib.sha256(b"program\0" if mode & stat.S_IXUSR else b"file\0")
    if os.access(file, os.R_OK):
        with open(file, "rb") as stream:
            is_text = b"\0" not in stream.peek()[:4096]
            while chunk := stream.read(_CHUNK):
                if chunk.endswith(b"\r") and stream.peek()[:1] == b"\n":
                    chunk += stream.read(1)
                found.update(chunk.replace(b"\r\n", b"\n") if is_text else chunk)
    return found.hexdigest()


def _changed_since(root: Path, ref: str, files: Collection[str]) -> tuple[str | None, set[str]]:
    """Return the commit that `ref` names, if git can say, and the paths that are not as in it."""
    with contextlib.suppress(BoundlineError), repository(root, None) as git:
        if commit := git.commit(ref):
            return commit, {*git.changed(commit), *(path for path in git.untracked() if path in files)}
    return None, set()
