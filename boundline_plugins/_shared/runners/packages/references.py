"""What packages take from each other without a word in a manifest: by a link, or by a relative path."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from boundline_core.api import parent_of
from boundline_plugins._shared.runners.packages.languages import language_of
from boundline_plugins._shared.runners.packages.model import Package, Packages
from boundline_plugins._shared.runners.packages.paths import folder_at

Use = tuple[Package, Package]  # a package, and one whose files it uses

_RELATIVE_PATH = re.compile(r"""["'`](?:\./|<rootDir>/)?(\.\.(?:/[^"'`\n*$]*)?)""")
_SETTINGS = re.compile(r"(^|/)[jt]sconfig[^/]*\.json$|\.config\.\w+$")


def by_link(links: Iterable[str], root: Path, packages: Packages) -> Iterator[Use]:
    for link in links:
        target = folder_at("", os.path.relpath(os.path.realpath(root / link), os.path.realpath(root)))
        inner = [package for package in packages.all if package.folder.startswith(target)]
        for user in packages.nearest(link):
            yield from ((user, used) for used in (*_holders(target, user, packages), *inner))


def by_relative_path(packages: Packages) -> Iterator[Use]:
    """Yield the uses that a quoted `../` shows. It may start at its file, or where the tests run.

    The package around another counts only for an import in source, as settings often extend its own.
    """
    for path in packages.files:
        is_setting = _SETTINGS.search(path)
        users = packages.nearest(path) if is_setting or language_of(path) else ()
        for relative in set(_RELATIVE_PATH.findall(packages.read(path))) if users else ():
            for user in users:
                for start in {parent_of(path), user.folder}:
                    is_import = start == parent_of(path) and not is_setting
                    for used in _holders(folder_at(start, relative), user, packages):
                        if is_import or not user.folder.startswith(used.folder):
                            yield user, used


def _holders(target: str, user: Package, packages: Packages) -> Sequence[Package]:
    """Return the packages that hold a file or folder, unless that is the user's own or outside the tree."""
    if target.startswith("../"):
        return ()
    holders = packages.nearest(target) or [packages.owner(target, user.language)]
    return () if user in holders else holders
