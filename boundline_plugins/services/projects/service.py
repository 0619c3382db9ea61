"""The `Projects` service. A runner answers for one folder; this chooses the folders and joins the answers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import attrs

from boundline_core.api import (
    BoundlineError,
    Check,
    Detection,
    Runner,
    Services,
    list_files,
    parent_of,
    parents,
)
from boundline_plugins._shared.runners.packages.languages import (
    DOCUMENTATION,
    FIXTURES,
    SAMPLES,
    TEST_FOLDERS,
    VENDORED,
)
from boundline_plugins._shared.runners.packages.model import Packages
from boundline_plugins._shared.runners.packages.paths import reader
from boundline_plugins._shared.runners.queries import ask_runners
from boundline_plugins._shared.text.wording import some
from boundline_plugins.services.projects.plan import Plan

_DEEPEST = 3  # how far down a project is looked for that has no known manifest
_NO_CWD = re.compile(r"[\0-\x1f\\\ud800-\udfff]")  # a check's `cwd` cannot have these


class ProjectFinder:
    def __init__(self, services: Services) -> None:
        self._services = services

    def detect(self) -> tuple[list[str], list[Check]]:
        services = self._services
        litter = [pattern for runner in services.available(Runner) for pattern in runner.litter]
        packages = Packages(sorted(list_files(services.root, litter)[0]), reader(services.root))
        return _Search(packages, services).run()


class _Search:
    def __init__(self, packages: Packages, services: Services) -> None:
        self._packages, self._services = packages, services
        self._plan = Plan(packages, services.root)
        self._folders = defaultdict[str, list[str]](list)  # by the summary of what is there
        self._answered = set[tuple[str, str]]()  # each runner that has found a check, and where

    def run(self) -> tuple[list[str], list[Check]]:
        services, plan = self._services, self._plan
        for runner, detection in ask_runners(services, lambda each: (each, each.detect(services.root))):
            self._note(runner, detection, "")
        runners = services.available(Runner)
        for folder in dict.fromkeys(package.folder for package in self._packages.all):
            if folder and plan.lacks_check(folder):
                self._ask(runners, folder)
        for folder, asked in self._other_places(runners):
            self._ask(asked, folder)

        found = [_placed(summary, folders) for summary, folders in self._folders.items()]
        if unchecked := [package.folder.rstrip("/") for package in plan.unchecked()]:
            found.append(f"No check for {some(dict.fromkeys(unchecked))}")
        return found, list(plan.checks())

    def _ask(self, runners: Iterable[Runner], folder: str) -> None:
        if _NO_CWD.search(folder):
            return
        for runner in runners:
            try:
                with self._services.calling(runner):
                    detection = runner.detect(self._services.root / folder)
            except BoundlineError as error:  # one folder's fault does not hide the other projects
                self._folders[f"runners.{runner.name} could not tell. {error}"].append(folder)
            else:
                self._note(runner, detection, folder)

    def _note(self, runner: Runner, detection: Detection | None, folder: str) -> None:
        if not detection:
            return
        kept = [self._plan.add(_moved(check, folder), folder) for check in detection.checks]
        if any(kept):
            self._answered.add((runner.name, folder))
        if any(kept) or not (folder or kept or self._packages.all[1:]):
            self._folders[detection.summary].append(folder)

    def _other_places(self, runners: Sequence[Runner]) -> Iterator[tuple[str, list[Runner]]]:
        """Yield the folders that may hold a project with no known manifest, and the runners to ask there.

        Boundline's own would take any folder with a test for one, so they are asked only outside all others.
        """
        foreign = [each for each in runners if not self._is_built_in(each)]
        if not foreign and (self._packages.at("") or self._plan.has_check("")):
            return
        holders = {folder for package in self._packages.all for folder in parents(package.folder)}
        for folder in _shallow_folders(self._packages.files):
            around = ["", *parents(folder), folder]
            is_taken = any(self._packages.at(each) or self._plan.has_check(each) for each in around)
            asked = foreign if is_taken or folder in holders else runners
            if not self._plan.is_submodule(folder):
                yield (
                    folder,
                    [one for one in asked if self._answered.isdisjoint((one.name, each) for each in around)],
                )

    def _is_built_in(self, runner: Runner) -> bool:
        return self._services.installed(runner.kind, runner.name).startswith("boundline_plugins.")


def _shallow_folders(files: Iterable[str]) -> list[str]:
    folders = {folder for each in set(map(parent_of, files)) for folder in parents(f"{each}.")[:_DEEPEST]}
    asides = (DOCUMENTATION, FIXTURES, SAMPLES, TEST_FOLDERS, VENDORED)
    return sorted(folder for folder in folders if not any(aside.search(folder) for aside in asides))


def _moved(check: Check, folder: str) -> Check:
    """Return a check that a runner found in a folder, as it is written at the root."""
    return attrs.evolve(check, cwd=folder + check.cwd) if folder else check


def _placed(summary: str, folders: Sequence[str]) -> str:
    if list(folders) == [""]:
        return summary
    return f"In {some([folder.rstrip('/') or 'the root' for folder in folders], 3)}: {summary}"
