"""Asking every runner, and going on without one that fails."""

from collections.abc import Callable, Collection
from typing import TypeVar

from boundline_core.api import Runner, Services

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
    """Those of `paths` that a runner takes for tests or their fixtures."""
    return set().union(*ask_runners(services, lambda runner: set(filter(runner.is_test, paths))))
