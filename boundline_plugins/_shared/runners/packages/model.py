"""The packages of a tree: where they are, which have tests, and which depend on which."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import attrs

from boundline_core.api import parent_of
from boundline_plugins._shared.runners.packages.languages import (
    DOCUMENTATION,
    DOTNET,
    FIXTURES,
    GO,
    PYTHON,
    RUST,
    SAMPLES,
    TEST_FOLDERS,
    VENDORED,
    Language,
    language_of,
    manifest_language,
)
from boundline_plugins._shared.runners.packages.manifests import Manifest, read_manifest
from boundline_plugins._shared.runners.packages.paths import Read, folder_at, is_listed, outwards

_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages)/")
_REQUIREMENTS = re.compile(r"(.*?/)??((requirements/[^/]*|[^/]*requirements[^/]*)\.(txt|in|pip))")
_GO_DECLARATION = re.compile(r"^(func|type|var|const)\b", re.MULTILINE)
_GO_IMPORT = re.compile(r'"([^"\s]+)"')


@attrs.frozen(cache_hash=True)
class Package:
    """Source that no manifest of its language covers belongs to an undeclared package at the root."""

    folder: str
    language: Language
    manifest: Manifest = attrs.field(factory=Manifest, eq=False)
    is_declared: bool = attrs.field(default=True, eq=False)


class Packages:
    """Only the manifests are read at once. Anything else is worked out when it is asked for."""

    def __init__(self, files: Collection[str], read: Read) -> None:
        self.files, self.read = files, read
        self._at = defaultdict[str, list[Package]](list)
        self._workspaces: dict[Package, Package] = {}
        self._members = defaultdict[Package, list[Package]](list)
        self._needs: dict[Package, set[Package]] = {}
        self._has_tests: dict[Package, bool] = {}
        self.all: list[Package] = []  # each comes after those around it
        for folder, language in _places(files):
            self._add(folder, language)
        for package in self.all:
            if package.language is RUST and package.manifest.members is not None:
                self._adopt_dependencies(package)

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def at(self, folder: str) -> Sequence[Package]:
        return self._at.get(folder, ())

    def nearest(self, path: str) -> Sequence[Package]:
        """Return the packages of the innermost folder around a file that has any."""
        return next(filter(None, map(self.at, outwards(path))), ())

    def owner(self, path: str, language: Language) -> Package:
        """Return the innermost package of a language that holds a file or folder."""
        around = self._around(path, language)
        return next(around, None) or Package("", language, is_declared=False)

    def named(self, language: Language, name: str) -> Sequence[Package]:
        return self._named.get((language, name), ())

    def workspace_of(self, package: Package) -> Package | None:
        return self._workspaces.get(package)

    def members(self, workspace: Package) -> Sequence[Package]:
        return self._members.get(workspace, ())

    def has_tests(self, package: Package) -> bool:
        if package not in self._has_tests:
            self._has_tests[package] = any(self.tests(package))
        return self._has_tests[package]

    def tests(self, package: Package) -> Iterator[str]:
        """Yield the package's own files that hold tests."""
        return (path for path in self._sources.get(package, ()) if self.holds_tests(path, package))

    def holds_tests(self, path: str, package: Package) -> bool:
        language, inner = package.language, path.removeprefix(package.folder)
        if not re.search(language.tests, inner) or FIXTURES.search(inner) or VENDORED.search(inner):
            return False
        is_aside = SAMPLES.match(inner) or DOCUMENTATION.match(inner)
        return not is_aside and bool(re.search(language.declaration, self.read(path), re.MULTILINE))

    def needs(self, package: Package) -> set[Package]:
        """Return the other packages that it depends on directly."""
        if package not in self._needs:
            found = self._dependencies(package, self.workspace_of(package) or package)
            self._needs[package] = {each for each in found if each.is_declared} - {package}
        return self._needs[package]

    def with_dependencies(self, packages: Iterable[Package]) -> set[Package]:
        return closure(packages, self.needs)

    def used_by(self, tested: Collection[Package]) -> set[Package]:
        """Return what the tests of these packages may run: their dependencies, and their workspaces' members.

        In cargo and Go, a root's tests cannot use a member that is not among its dependencies.
        """
        roots = [each for each in tested if self.members(each) and each.language not in (RUST, GO)]
        members = [member for root in filter(self.has_tests, roots) for member in self.members(root)]
        return self.with_dependencies([*tested, *members])

    def in_build_order(self, packages: Collection[Package]) -> list[Package]:
        """Return these packages, each after those that it depends on. A circle is cut anywhere."""
        ordered, seen = [], set[Package]()
        pending = [(package, False) for package in _last_first(packages)]
        while pending:
            package, is_ready = pending.pop()
            if is_ready:
                ordered.append(package)
            elif package not in seen:
                seen.add(package)
                pending += [(package, True), *((each, False) for each in _last_first(self.needs(package)))]
        return list(filter(set(packages).__contains__, ordered))

    def _add(self, folder: str, language: Language) -> None:
        around = list(self._around(folder, language))
        if around and language.has_modules:
            return
        lists = self._requirement_lists.get(folder, ()) if language is PYTHON else ()
        package = Package(folder, language, read_manifest(language, folder, self.read, lists))
        if folder and package.manifest.is_empty:
            return
        workspace = next((each for each in around if each.manifest.members is not None), None)
        if workspace and is_listed(folder.removeprefix(workspace.folder), workspace.manifest.members or ()):
            self._enrol(package, workspace)
        elif any(pattern.search(folder) for pattern in (FIXTURES, TEST_FOLDERS, VENDORED)):
            return
        self._at[folder].append(package)
        self.all.append(package)

    def _adopt_dependencies(self, workspace: Package) -> None:
        """To cargo, a path dependency in the workspace's folder is a member, unless it is excluded."""
        patterns = ["**", *(workspace.manifest.members or ())]
        known = [workspace, *self.members(workspace)]
        for member in known:
            for package in self._dependencies(member, workspace):
                inner = package.folder.removeprefix(workspace.folder)
                is_free = package.manifest.members is None and package not in self._workspaces
                if is_free and package.folder.startswith(workspace.folder) and is_listed(inner, patterns):
                    self._enrol(package, workspace)
                    known.append(package)

    def _enrol(self, package: Package, workspace: Package) -> None:
        self._workspaces[package] = workspace
        self._members[workspace].append(package)

    def _around(self, path: str, language: Language) -> Iterator[Package]:
        for folder in outwards(path):
            yield from (package for package in self.at(folder) if package.language is language)

    def _dependencies(self, package: Package, workspace: Package) -> Iterator[Package]:
        language, names = package.language, package.manifest.needs_names
        places = [folder_at(package.folder, path) for path in package.manifest.needs_paths]
        for name in names & workspace.manifest.member_paths.keys():
            places.append(folder_at(workspace.folder, workspace.manifest.member_paths[name]))
        for place in places:
            if not place.startswith(("../", "/")):
                yield self.owner(place, language)
        if language is GO and workspace.manifest.members:  # its modules import each other unannounced
            names = names | self._go_imports(package)
        for name in names if language is not RUST else ():  # cargo would fetch a namesake
            yield from self.named(language, name)

    def _go_imports(self, module: Package) -> set[str]:
        """Return each imported path, and each beginning of one that could name a module."""
        imported = set[str]()
        for path in self._sources.get(module, ()):
            head = _GO_DECLARATION.split(self.read(path), maxsplit=1)[0]
            imported.update(_GO_IMPORT.findall(head))
        modules = set[str]()
        for path in imported:
            names = (name.rstrip("/") for name in outwards(f"{path}/"))
            modules.add(next((name for name in names if (GO, name) in self._named), ""))
        return modules

    @functools.cached_property
    def _paths(self) -> frozenset[str]:
        return frozenset(self.files)

    @functools.cached_property
    def _requirement_lists(self) -> dict[str, list[str]]:
        """By folder, the files of Python requirements in it or in its `requirements/`."""
        lists = defaultdict(list)
        for path in self.files:
            if "requirements" in path and (match := _REQUIREMENTS.fullmatch(path)):
                lists[match[1] or ""].append(match[2])
        return lists

    @functools.cached_property
    def _named(self) -> dict[tuple[Language, str], list[Package]]:
        named = defaultdict(list)
        for package in self.all:
            if package.manifest.name:
                named[package.language, package.manifest.name].append(package)
        return dict(named)

    @functools.cached_property
    def _sources(self) -> dict[Package, list[str]]:
        owner_of_folder, sources = functools.cache(self.owner), defaultdict(list)
        for path in self.files:
            if language := language_of(path):
                sources[owner_of_folder(parent_of(path), language)].append(path)
        return sources


def closure(start: Iterable[Package], step: Callable[[Package], Iterable[Package]]) -> set[Package]:
    """Return these packages, and all that any number of steps lead to."""
    found = set(start)
    pending = list(found)
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found


def _places(files: Iterable[str]) -> list[tuple[str, Language]]:
    """Return the folder and language of each manifest, the outer ones first."""
    places, projects = set[tuple[str, Language]](), list[str]()
    for path in files:
        if (language := manifest_language(path)) and not _INSTALLED.search(path):
            if path.endswith("proj"):
                projects.append(parent_of(path))
            else:
                places.add((parent_of(path), language))
    loose = [each for each in projects if not any((folder, DOTNET) in places for folder in outwards(each))]
    if loose:  # without a solution, a project and its tests still belong together
        places.add((folder_at("", posixpath.commonpath(loose)), DOTNET))
    return sorted(places, key=lambda place: (place[0], place[1].name))


def _last_first(packages: Iterable[Package]) -> list[Package]:
    return sorted(packages, key=lambda package: package.folder, reverse=True)
