"""Pairing what a guardian finds now with what it found before the change."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def without(items: Iterable[T], key: Callable[[T], object], others: Iterable[object]) -> list[T]:
    """Each of the `others` cancels the first item that has it as its key."""
    spare, left = Counter(others), []
    for item in items:
        spare[key(item)] -= 1
        if spare[key(item)] < 0:
            left.append(item)
    return left
