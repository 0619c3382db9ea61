"""Changed source that no check reaches, and changed tests that no check runs."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from boundline_core.api import Change, Check, FileChange, Finding, Services, parent_of
from boundline_plugins._shared.runners.packages.languages import (
    DOCUMENTATION,
    FIXTURES,
    SAMPLES,
    language_of,
    manifest_language,
)
from boundline_plugins._shared.runners.packages.manifests import differ_in_metadata_only
from boundline_plugins._shared.runners.packages.model import Packages
from boundline_plugins._shared.runners.packages.paths import pattern_for
from boundline_plugins._shared.runners.queries import ask_runners
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.checks.comparison import Comparison
from boundline_plugins.guardians.checks.reach import Reach, owners_of
from boundline_plugins.guardians.checks.selection import packages_of, without_folder
from boundline_plugins.guardians.checks.sides import Sides

_TOOL_SETTINGS = re.compile(r"(^|/)\.[^/]*$|^ci/|\.(in|gradle\.\w+)$")
#: The names of settings at the root or beside a manifest. Anywhere else, they are source.
_PACKAGE_SETTINGS = re.compile(
    r"(?i)(setup|noxfile|conf)\.py|(gulp|grunt|danger|mage)file\.\w+|.*\.conf\.\w+|(xmake|premake\d)\.lua"
)
_INFRASTRUCTURE = re.compile(r"\.(tf|tfvars|bicep)$")
_SCRIPTS = re.compile(r"scripts?/")
_TEST_FILE = re.compile(r"(^|/)test_[^/]*\.py$|_test\.go$|\.(test|spec)\.[cm]?[jt]sx?$")
_TEST_DECLARATION = re.compile(rb"(?m)^\s*((async )?def test|func Test|(it|test)\()")


class Unreached(NamedTuple):
    source: list[str]  # what leaves the change unverified
    fix: str
    warnings: list[Finding]
    lost: Sequence[Check] = ()  # the checks whose folder is gone


def find_unreached(
    change: Change, compared: Sequence[Comparison], sides: Sides, services: Services
) -> Unreached:
    lost = without_folder(change, services)
    gone = tuple(f"{check.cwd}/" for check in lost)
    code = (path for path in sides.old_source if is_code(path) and not path.startswith(gone))
    source = [path for path in code if not _TOOL_SETTINGS.search(path)]
    tests = [file.path for file in sides.test_files if file.after and language_of(file.path)]
    manifests = [path for path in sides.files if manifest_language(path) and not path.startswith(gone)]
    infrastructure = [path for path in sides.files if _INFRASTRUCTURE.search(path)]
    if not (compared and (source or tests or manifests or infrastructure)):
        return Unreached([], "", [], lost)
    packages = packages_of(change, services)
    reaches = []
    for each in compared:
        beside_tests = any(other.now.tests for other in compared if other is not each)
        reaches.append(Reach(each.check, (each.before, each.now), packages, beside_tests=beside_tests))

    # Each file, with those of which one must be reached: a manifest is judged by its package's tests.
    wanted = {path: [path] for path in source if not _is_package_setting(path, packages)}
    wanted |= {path: own for path in manifests if (own := _tests_of_manifest(sides.files[path], packages))}
    unreached = list[str]()
    asides = [path for path in infrastructure if not any(reach.may_test(path) for reach in reaches)]
    for path, stand_ins in wanted.items():
        if any(reach.includes(each) for reach in reaches for each in stand_ins):
            continue
        place = _place(path, packages)
        if not DOCUMENTATION.search(place):
            (asides if _is_aside(path, place, reaches, packages) else unreached).append(path)

    warnings = []
    if asides:
        message = f"No check reaches {some(asides)}."
        warnings.append(
            Finding(severity="warning", rule="unreached", message=message, fix="Try it yourself.")
        )
    if not_run := [
        path for path in tests if path not in sides.old_source and _is_not_run(path, sides, reaches, packages)
    ]:
        message = f"No check runs the tests in {some(not_run)}."
        fix = "Run them yourself, or add a check that does."
        warnings.append(Finding(severity="warning", rule="never-ran", message=message, fix=fix))
    fix = _fix(wanted[unreached[0]][0], packages, services) if unreached else ""
    return Unreached(unreached, fix, warnings, lost)


def _tests_of_manifest(file: FileChange, packages: Packages) -> list[str]:
    """Return the tests of the package that a manifest declares, unless its edit cannot matter to them."""
    language = manifest_language(file.path)
    declared = [package for package in packages.at(parent_of(file.path)) if package.language is language]
    if not declared or differ_in_metadata_only(file.path, file.old or b"", file.new or b""):
        return []
    return list(packages.tests(declared[0]))


def _place(path: str, packages: Packages) -> str:
    """Return the folders whose names say what a file is for: down to the first within its package.

    A package with tests of its own is a product, whatever its own name.
    """
    nearest = packages.nearest(path)
    folder = nearest[0].folder if nearest else ""
    first = "".join(parent_of(path).removeprefix(folder).partition("/")[:2])
    return (parent_of(folder) if any(map(packages.has_tests, nearest)) else folder) + first


def _is_package_setting(path: str, packages: Packages) -> bool:
    """Return whether it is such as `noxfile.py` beside a manifest, or `vitest.shared.ts` in a workspace."""
    folder, name = parent_of(path), posixpath.basename(path)
    if _PACKAGE_SETTINGS.fullmatch(name) and (not folder or packages.at(folder)):
        return True
    return name.count(".") > 1 and any(map(packages.members, packages.at(folder)))


def _is_aside(path: str, place: str, reaches: Iterable[Reach], packages: Packages) -> bool:
    """Return whether it is no part of a product: an example, a helper script, or markup in no package."""
    language = language_of(path)
    if SAMPLES.search(place) or FIXTURES.search(place):
        return True
    if _SCRIPTS.fullmatch(place):
        return not language or any(language in reach.languages for reach in reaches)
    is_in_package = any(each.is_declared and not packages.members(each) for each in owners_of(path, packages))
    return not (language or is_in_package) and all(reach.languages for reach in reaches)


def _is_not_run(path: str, sides: Sides, reaches: Sequence[Reach], packages: Packages) -> bool:
    if FIXTURES.search(path) or any(path in reach.test_files for reach in reaches):
        return False
    reaching = [reach for reach in reaches if reach.includes(path)]
    if not reaching:
        return any(packages.holds_tests(path, package) for package in owners_of(path, packages))
    if not (_TEST_FILE.search(path) and _TEST_DECLARATION.search(sides.files[path].new or b"")):
        return False
    return all(language_of(path) in map(language_of, reach.test_files) for reach in reaching)


def _fix(path: str, packages: Packages, services: Services) -> str:
    """Say which check to add for a file, and how to claim that an existing one reaches it."""
    owner = next(iter(owners_of(path, packages)), None)
    folder = owner.folder if owner and owner.is_declared else "".join(parent_of(path).partition("/")[:2])
    commands = []
    if owner and owner.is_declared and packages.has_tests(owner):
        for detection in ask_runners(services, lambda runner: runner.detect(services.root / folder)):
            commands += [check.command for check in detection.checks] if detection else []
    entries = [f"command = {json.dumps(commands[0] if len(commands) == 1 else 'CMD')}"]
    if folder:
        entries += [f"cwd = {json.dumps(folder[:-1])}", f"paths = {json.dumps([pattern_for(folder)])}"]
    claim = json.dumps(f"{pattern_for(folder)}**/*{posixpath.splitext(path)[1]}")
    return (
        f"Add {{ {', '.join(entries)} }} to `checks` in .boundline/config.toml. "
        f'If a check does test it, add {claim} to its `paths`, after "*" if it has none.'
    )
