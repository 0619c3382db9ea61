"""A hash of the project's files that is the same in every clone, and which files spoil it."""

import hashlib
import os
import shutil
import stat
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from boundline_core.api import Redactor, Runner, list_files
from boundline_plugins._shared.scrubbing import Scrubber
from boundline_plugins.evidence.receipt import TreeRecord

MOST_FILES = 100
_SHORT = 12
_CHUNK = 1 << 20


def describe(
    root: Path, judged: Collection[str], by_products: Iterable[str], runners: Sequence[Runner]
) -> TreeRecord:
    litter = sorted({pattern for runner in runners for pattern in runner.litter})
    caches = sorted({name for runner in runners for name in runner.caches})
    listed, bundles = map(set, list_files(root, litter))
    left_out = _folded(listed.union(by_products).difference(judged), judged)
    files = _hashes(root, _counted(listed, left_out, caches))
    head = _git(root, "rev-parse", "--verify", "--quiet", "HEAD")
    commit = head[0].strip() if head else None
    differing = _unlike(root, commit, files)
    uncommitted = _counted(files if differing is None else differing, left_out, caches)
    uncommitted = [path for path in uncommitted if path not in bundles]
    return TreeRecord(
        hash=_tree_hash(files),
        files=len(files),
        litter=tuple(litter),
        caches=tuple(caches),
        left_out=tuple(left_out),
        ignored=tuple(_folded(set(judged) - listed - bundles, listed)),
        commit=None if differing is None else commit,
        uncommitted={
            path: files[path][:_SHORT] if path in files else None for path in uncommitted[:MOST_FILES]
        },
        uncommitted_count=len(uncommitted),
    )


def differences(root: Path, tree: TreeRecord) -> list[str] | None:
    """None if the files on disk are those of `tree`; else as many of the changed ones as can be told."""
    listed, bundles = list_files(root, tree.litter)
    files = _hashes(root, _counted(listed, tree.left_out, tree.caches))
    if _tree_hash(files) == tree.hash:
        return None
    scrub = Scrubber(root).text
    short = {scrub(path): name[:_SHORT] for path, name in files.items()}
    changed = {path for path, name in tree.uncommitted.items() if short.get(path) != name}
    if len(tree.uncommitted) == tree.uncommitted_count:
        others = _unlike(root, tree.commit, files) if tree.commit else files
        counted = _counted(set(others or ()).difference(bundles), tree.left_out, tree.caches)
        changed.update(path for path in counted if scrub(path) not in tree.uncommitted)
    return sorted(changed)


def _counted(paths: Iterable[str], left_out: Collection[str], caches: Collection[str]) -> list[str]:
    """Boundline's own folder does not count, as some projects commit it and some do not."""
    places, names = {*left_out, ".boundline/"}, set(caches)
    return sorted(
        path
        for path in paths
        if places.isdisjoint([path, *_parents(path)]) and names.isdisjoint(path.split("/")[:-1])
    )


def _parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) + "/" for depth in range(1, len(parts))]


def _folded(paths: Collection[str], others: Iterable[str]) -> list[str]:
    """If there are many `paths`, a folder that holds none of the `others` stands for all that it holds."""
    paths = [path for path in paths if not path.startswith(".boundline/")]
    if len(paths) <= MOST_FILES:
        return sorted(paths)
    shared = {folder for path in others for folder in _parents(path)}
    return sorted({next((each for each in _parents(path) if each not in shared), path) for path in paths})


def _tree_hash(files: Mapping[str, str]) -> str:
    found = hashlib.sha256()
    for path in sorted(files):
        found.update(os.fsencode(f"{path}\0{files[path]}\0"))
    return found.hexdigest()


def _hashes(root: Path, paths: Iterable[str]) -> dict[str, str]:
    return {path: _file_hash(root / path) for path in paths}


def _file_hash(file: Path) -> str:
    """Of what git keeps: a link's target, or the executable bit and the content with CRLF read as LF."""
    mode = file.lstat().st_mode
    if stat.S_ISLNK(mode):
        return hashlib.sha256(b"link\0" + os.fsencode(file.readlink())).hexdigest()
    found = hashlib.sha256(b"program\0" if mode & stat.S_IXUSR else b"file\0")
    if os.access(file, os.R_OK):
        with file.open("rb") as stream:
            is_text = b"\0" not in stream.peek()[:4096]
            while chunk := stream.read(_CHUNK):
                if chunk.endswith(b"\r") and stream.peek()[:1] == b"\n":
                    chunk += stream.read(1)
                found.update(chunk.replace(b"\r\n", b"\n") if is_text else chunk)
    return found.hexdigest()


def _unlike(root: Path, commit: str | None, files: Collection[str]) -> set[str] | None:
    """The paths that are not as in `commit`. None if git cannot say."""
    if not (commit and commit.isalnum()):
        return None
    staged = _git(root, "diff-index", "-z", "--cached", "--name-only", "--relative", commit, "--")
    others = _git(root, "ls-files", "-z", "--others", "--exclude-standard")
    if staged is None or others is None:
        return None
    modified = _git(root, "ls-files", "-z", "--modified") or ()
    return {*staged, *modified, *(path for path in others if path in files)}


def _git(root: Path, *arguments: str) -> list[str] | None:
    if not shutil.which("git"):
        return None
    env = {
        name: value for name, value in Redactor().child_environment().items() if not name.startswith("GIT_")
    }
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    done = subprocess.run(command, cwd=root, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return None if done.returncode else list(filter(None, os.fsdecode(done.stdout).split("\0")))
