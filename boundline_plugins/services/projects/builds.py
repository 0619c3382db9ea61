"""Building the JavaScript packages whose output a check's tests import. A stale build would hide a break."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator

import attrs

from boundline_core.api import Check
from boundline_plugins._shared.runners.packages.languages import JAVASCRIPT
from boundline_plugins._shared.runners.packages.model import Package, Packages
from boundline_plugins._shared.runners.packages.tools import follow

_MANAGER = re.compile(r"\b(pnpm|yarn|bun)\b")
_OUTPUT = re.compile(r"(\./)?(dist|build|out)\b")
_MOST_NAMED = 3  # for more, the workspace's own build is the plainer command


def with_siblings_built(check: Check, tested: Collection[Package], packages: Packages) -> Check:
    """Return the check with a `prepare` that first builds what the packages that it tests depend on."""
    scripted = sorted((each for each in tested if each.language is JAVASCRIPT), key=lambda each: each.folder)
    needed = packages.with_dependencies(each for package in scripted for each in packages.needs(package))
    siblings = set(filter(None, (_builder(package, packages) for package in needed)))
    if siblings:
        ran = follow(check, packages).package_scripts
        siblings = {each for each in siblings if (each.folder, "build") not in ran}
    if not siblings:
        return check
    commands = [*_commands(check, scripted[0], siblings, packages), check.prepare]
    return attrs.evolve(check, prepare=" && ".join(dict.fromkeys(filter(None, commands))))


def _commands(check: Check, own: Package, siblings: Collection[Package], packages: Packages) -> Iterator[str]:
    manager = found[1] if (found := _MANAGER.search(check.command)) else "npm"
    top = packages.workspace_of(own) or own
    if manager == "pnpm" and own.manifest.name and top not in (own, *siblings):
        yield f"pnpm --filter {shlex.quote(f'{own.manifest.name}^...')} run build"  # as the manifests change
        return
    can_build_all = "build" in top.manifest.scripts and packages.members(top)
    if can_build_all and (top in (own, *siblings) or len(siblings) > _MOST_NAMED):
        siblings = [top]
    for package in packages.in_build_order(siblings):
        folder = posixpath.relpath(f"/{package.folder}", f"/{check.cwd}")
        build = f"{manager} run build"
        yield build if folder == "." else f"(cd {shlex.quote(folder)} && {build})"


def _builder(package: Package, packages: Packages) -> Package | None:
    """Return the package whose build writes what others import of this one: itself, or its workspace."""
    entries = package.manifest.entries
    missing = [each for each in entries if posixpath.normpath(package.folder + each) not in packages]
    if "build" in package.manifest.scripts:
        is_built = any(map(_OUTPUT.match, entries)) or any("*" not in entry for entry in missing)
        return package if is_built else None
    workspace = packages.workspace_of(package)
    is_built = bool(workspace and "build" in workspace.manifest.scripts) and any(map(_OUTPUT.match, missing))
    return workspace if is_built else None
