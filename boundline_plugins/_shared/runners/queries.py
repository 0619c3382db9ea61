"""Asking every runner, and going on without one that fails."""

import functools
from collections.abc import Callable, Collection
from typing import TypeVar

from boundline_core.api import Runner, Services
from boundline_plugins._shared.runners.namesakes import Namesakes
from boundline_plugins._shared.sessions.check_events import BaselineRecorded

T = TypeVar("T")


def ask_runners(services: Services, question: Callable[[Runner], T]) -> list[T]:
    answers = []
    for runner in services.available(Runner):
        with services.calling(runner, optional=True):
            answers.append(question(runner))
    return answers


def pass_through_runners(services: Services, value: T, step: Callable[[Runner, T], T]) -> T:
    for runner in services.available(Runner):
        with services.calling(runner, optional=True):
            value = step(runner, value)
    return value


def test_paths(services: Services, paths: Collection[str]) -> set[str]:
    """Return those of `paths` that are tests or serve them: by the baseline's runs, and then by name."""
    loaded = {path for baseline in services.events_of(BaselineRecorded) for path in baseline.test_files}
    namesakes = Namesakes(services, loaded, functools.partial(named_as_tests, services), None)
    named = named_as_tests(services, paths)
    return loaded.intersection(paths) | {path for path in named if not namesakes.is_source(path)}


def named_as_tests(services: Services, paths: Collection[str]) -> set[str]:
    """Return those of `paths` that a runner takes for tests or their fixtures, by their names alone."""
    return set().union(*ask_runners(services, lambda runner: set(filter(runner.is_test, paths))))
