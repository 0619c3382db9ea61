"""Which checks a change calls for."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from boundline_core.api import Change, Check, Services, parent_of, parents
from boundline_plugins._shared.guardians.rule_files import Paths
from boundline_plugins._shared.runners.environment import require_inside
from boundline_plugins._shared.runners.packages import references
from boundline_plugins._shared.runners.packages.languages import language_of, manifest_language
from boundline_plugins._shared.runners.packages.model import Package, Packages, closure
from boundline_plugins._shared.runners.packages.paths import folder_at, outwards, reader, working_folder


def called_for(change: Change, services: Services) -> list[Check]:
    """Return the checks that judge this change.

    One with `paths` is left out if the change touches none of them, nor any package that its own depend on.
    A file that no check's `paths` match, such as a shared lock file, may matter to any.
    """
    gone = without_folder(change, services)
    checks = [check for check in services.settings.checks if check not in gone]
    require_inside(services.root, checks)
    changed = {file.path for file in change.files}.difference(change.paperwork)
    touched = {check: set(filter(paths_of(check).__contains__, changed)) for check in checks if check.paths}
    if not changed or changed.difference(*touched.values()):
        return checks
    named = change.step and change.step.check
    others = {check for check in touched if not touched[check] and check.line != named}
    others -= {check for check in others if any(path in paths_of(check) for path in change.paperwork)}
    if others:
        packages = packages_of(change, services)
        affected = _dependents(changed, change, packages, services) | _sharing(touched, packages)
        others = {check for check in others if affected.isdisjoint(_folders(check, packages))}
    return [check for check in checks if check not in others]


def without_folder(change: Change, services: Services) -> list[Check]:
    """Return the checks whose `cwd` the change removes or renames. They cannot run any more."""
    deleted = {file.path for file in change.files if file.is_deleted}
    emptied = {folder for path in deleted for folder in parents(path)}
    checks = [check for check in services.settings.checks if f"{check.cwd}/" in emptied]
    if not checks:
        return []
    left = {folder for holder in set(map(parent_of, services.files())) for folder in outwards(holder)}
    return [check for check in checks if f"{check.cwd}/" not in left]


def expected_to_be_called(services: Services) -> list[Check]:
    """Return the checks that are worth a baseline before any work. The others get theirs if it is needed.

    Those are the ones without `paths`, and those whose folder the goal names.
    """
    checks = services.settings.checks
    require_inside(services.root, checks)
    words = set(re.findall(r"[\w-]+", (services.goal or "").lower()))
    if len(checks) == 1:
        return list(checks)
    return [check for check in checks if not check.paths or posixpath.basename(check.cwd).lower() in words]


@functools.cache
def paths_of(check: Check) -> Paths:
    return Paths.of(pattern.replace("\\", "/") for pattern in check.paths)


def packages_of(change: Change, services: Services) -> Packages:
    """Return the tree's packages. What the change deletes is still among them, as it has yet to be judged."""
    deleted = {file.path: file for file in change.files if file.is_deleted}
    return Packages([*services.files(), *deleted], reader(services.root, deleted))


def folder_of(check: Check) -> str:
    """Return the folder that a check works in: its `cwd`, or where a `cd` at its start leads."""
    return working_folder(check.command, check.cwd)


def named_folder(pattern: str) -> str:
    """Return the folder with which a pattern begins, before any wildcard."""
    literal = re.split(r"[*?\[]", pattern.replace("\\", "/"))[0].lstrip("/")
    is_whole_name = literal and pattern.endswith(literal) and "." not in posixpath.basename(literal)
    return folder_at("", literal if is_whole_name else posixpath.dirname(literal))


def _dependents(changed: Collection[str], change: Change, packages: Packages, services: Services) -> set[str]:
    """Return the folders of the packages that depend on a changed one, before the change or after it."""
    versions = [packages]
    if any(map(manifest_language, changed)):
        originals = {file.path: file for file in change.files}
        versions.append(Packages(packages.files, reader(services.root, originals)))
    users, touched = defaultdict[Package, set[Package]](set), set[Package]()
    for version in versions:
        for package in version.all:
            for needed in version.needs(package):
                users[needed].add(package)
        for path in changed:
            language = language_of(path)
            touched.update(version.nearest(path), [version.owner(path, language)] if language else ())
    links = [path for path, entry in services.entries().items() if entry.is_link]
    for user, used in {
        *references.by_link(links, services.root, packages),
        *references.by_relative_path(packages),
    }:
        users[used].add(user)
    direct = [user for package in touched for user in users[package]]
    direct += [package for package in packages.all if package.manifest.is_unreadable]
    return {package.folder for package in closure(direct, users.__getitem__)}


def _sharing(touched: Mapping[Check, Iterable[str]], packages: Packages) -> set[str]:
    """Return the folders of the packages within one whose settings, data or lock file changed.

    That the outer package's check names all of its folder does not make such a file its own.
    """
    outer = set[str]()
    for check, paths in touched.items():
        for path in paths:
            folder = next((package.folder for package in packages.nearest(path)), "")
            if not language_of(path) and f"{folder}any-file" in paths_of(check):
                outer.add(folder)
    return {package.folder for package in packages.all if not outer.isdisjoint(outwards(package.folder))}


def _folders(check: Check, packages: Packages) -> set[str]:
    """Return the folders of the packages that a check's folder and `paths` name."""
    named = {named_folder(pattern) for pattern in check.paths if not pattern.startswith("!")}
    if folder := folder_of(check):
        named.add(folder)
    around = {package.folder for folder in named for package in packages.nearest(folder)}
    if inner := tuple(folder for folder in named if folder and not packages.at(folder)):  # as "packages/*"
        around.update(package.folder for package in packages.all if package.folder.startswith(inner))
    return around
