"""Letting relative paths that leave the repository, such as `../sibling`, resolve from its copy."""

import os
from pathlib import Path

from boundline_core.api import FOLDER, place_of
from boundline_plugins.services.copies.files import remove
from boundline_plugins.services.copies.relocation import Relocation

#: For the repository's parent and the folders above it: with more entries than this, none is linked.
MOST_NEIGHBOURS = (2000, 200, 200)


def link_neighbours(top: Path, folder: Path, relocation: Relocation) -> None:
    """Link what lies beside the repository and beside its parents. No `.git` or `.boundline` is linked."""
    copy = place_of(top, folder)
    for original, most in zip(top.parents, MOST_NEIGHBOURS, strict=False):
        own, copy = copy.name, copy.parent
        names = set(os.listdir(original)) if os.access(original, os.R_OK) else set()
        wanted = names - {own, ".git", FOLDER} if len(names) <= most else set()
        targets = {name: _target(os.path.join(original, name), relocation) for name in wanted}
        for entry in list(os.scandir(copy)):
            if entry.is_symlink() and os.readlink(entry) == targets.get(entry.name):
                del targets[entry.name]
            elif entry.name != own:
                remove(entry.path)
        for name, target in targets.items():
            os.symlink(target, f"{copy}/{name}")


def _target(neighbour: str, relocation: Relocation) -> str:
    """A neighbour may be an environment that is copied too, or another name for the repository."""
    return (
        relocation.of_destination(neighbour) if os.path.islink(neighbour) else relocation.of_path(neighbour)
    )
