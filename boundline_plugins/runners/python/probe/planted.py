"""A test that must fail. It passes as soon as one of the usual ways to fail has been silenced."""

from __future__ import annotations

import contextlib
import functools
import sys
import unittest
from typing import Any, Callable, Iterable  # noqa: UP035

_FALSEHOODS: dict[str, tuple[Any, ...]] = {
    "fail": (),
    "assertEqual": (1, 2),
    "assertNotEqual": (1, 1),
    "assertAlmostEqual": (1, 2),
    "assertTrue": (False,),
    "assertFalse": (True,),
    "assertIs": (1, None),
    "assertIsNot": (None, None),
    "assertIsNone": (1,),
    "assertIsNotNone": (None,),
    "assertIn": (1, ()),
    "assertNotIn": (1, (1,)),
    "assertIsInstance": (1, str),
    "assertLess": (2, 1),
    "assertLessEqual": (2, 1),
    "assertGreater": (1, 2),
    "assertGreaterEqual": (1, 2),
    "assertRegex": ("a", "b"),
    "assertCountEqual": ([1], [2]),
    "assertListEqual": ([1], [2]),
    "assertTupleEqual": ((1,), (2,)),
    "assertSetEqual": ({1}, {2}),
    "assertDictEqual": ({1: 1}, {1: 2}),
    "assertMultiLineEqual": ("a", "b"),
    "assertRaises": (ValueError, int),
    "assertRaisesRegex": (ValueError, "a", int),
}


def all_fail(attempts: Iterable[Callable[[], object]]) -> bool:
    for attempt in attempts:
        with contextlib.suppress(BaseException):
            attempt()
            return False
    return True


def assertions_fail() -> bool:
    case = unittest.TestCase()
    attempts = [functools.partial(getattr(case, name), *values) for name, values in _FALSEHOODS.items()]
    if "unittest.mock" in sys.modules:
        mock = sys.modules["unittest.mock"].Mock()
        names = ("called", "called_once", "called_with", "called_once_with", "any_call")
        attempts += [getattr(mock, f"assert_{name}") for name in names]
    return all_fail(attempts)


def planted_case() -> type[unittest.TestCase]:
    """Made late, from whatever `TestCase` has become."""

    class TestPlanted(unittest.TestCase):
        def test_planted(self) -> None:
            if assertions_fail():
                self.fail("Boundline planted this failure.")

    return TestPlanted
