"""Choosing the projects of a new clone that need an environment of their own."""

from collections.abc import Iterator

from boundline_plugins._shared.runners.packages.languages import DOCUMENTATION, SAMPLES, Language
from boundline_plugins._shared.runners.packages.model import Package, Packages
from boundline_plugins._shared.runners.packages.paths import outwards


def projects_to_install(packages: Packages, language: Language) -> Iterator[Package]:
    """Yield the projects of a language, the outer ones first. A workspace stands for its members.

    A project within another, such as its web site, counts only if tests run in it or use it.
    """
    own = [each for each in packages.all if each.language is language and not is_aside(each)]
    used = packages.with_dependencies(each for each in own if _is_tested(each, packages))
    for package in own:
        if packages.workspace_of(package):
            continue
        around = [each for folder in outwards(package.folder)[1:] for each in packages.at(folder)]
        is_outermost = all(each.manifest.is_empty for each in around)
        if is_outermost or not used.isdisjoint([package, *packages.members(package)]):
            yield package


def is_aside(package: Package) -> bool:
    """Return whether it is documentation or an example. A fixture is no package in the first place."""
    return bool(DOCUMENTATION.search(package.folder) or SAMPLES.search(package.folder))


def _is_tested(package: Package, packages: Packages) -> bool:
    script = package.manifest.scripts.get("test", "")
    return bool(script and "no test specified" not in script) or packages.has_tests(package)
