"""Asking git which ignored files other ignore rules would show, with no copy of the project."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from boundline_core.checkout.listing import listing_of
from boundline_core.checkout.repository import git_folders, prefix_of, top_of
from boundline_core.records.tree import is_folder, parents


def shown_under(
    rules: Mapping[str, bytes | None], root: Path, ignored: Iterable[str], litter: Iterable[str]
) -> list[str]:
    """Return the files at or under the `ignored` paths that git would list, with these `.gitignore` files.

    It is asked in a skeleton of the repository, which has the ignore rules and an empty file for each.
    """
    files = set(_files_under(root, ignored))
    if not files:
        return []
    top = top_of(root)
    prefix = prefix_of(root, top)
    folders = {"", *(folder for path in files for folder in parents(prefix + path))}
    with tempfile.TemporaryDirectory(prefix="boundline-") as scratch:
        skeleton = Path(scratch).resolve()
        for folder in folders:
            (skeleton / folder).mkdir(parents=True, exist_ok=True)
        for path in files:
            (skeleton / prefix / path).touch()

        contents = {prefix + path: content for path, content in rules.items()}
        for folder in folders:
            path = f"{folder}.gitignore"
            content = contents[path] if path in contents else _content(top / path)
            if content:
                (skeleton / path).write_bytes(content)
            if (top / folder / ".git").exists():  # for its own excludes
                pointer = f"gitdir: {git_folders(top / folder)[0]}\n"
                (skeleton / folder / ".git").write_bytes(os.fsencode(pointer))
        tracked, others = listing_of(skeleton / prefix, litter).files()
    return sorted(files.intersection([*tracked, *others]))


def _files_under(root: Path, paths: Iterable[str]) -> Iterator[str]:
    pending = list(paths)
    for path in pending:
        if not is_folder(path):
            yield path
        elif os.access(root / path, os.R_OK | os.X_OK):
            for entry in os.scandir(root / path):
                if entry.name != ".git":
                    pending.append(path + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else ""))


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() and os.access(file, os.R_OK) else None
