"""Running the added tests after the old ones, which they then cannot have helped.

In their own places they might break an old test instead. So what they leave behind is looked for.
"""

from __future__ import annotations

import functools
import os
import sys
from pathlib import Path
from typing import Any, Callable  # noqa: UP035

from . import ORDERS, emit

_DEPTH = 4
_MOST_VALUES = 200_000
_SIMPLE = (str, bytes, int, bool)
_PROCESS_WIDE = ("builtins", "time", "datetime", "random", "os", "socket", "logging")


class Additions:
    """The tests that are under the names in `ORDERS["added"]`, which has a list for each file."""

    def __init__(self) -> None:
        self._names = {str(Path(ORDERS["root"], path)): names for path, names in ORDERS["added"].items()}
        self._found: dict[str, list[str]] = {}  # for each of those files that is in the run, its added tests
        self._is_moved = self._is_mixed = self._has_begun = False
        self._before: object = None
        self._followers: list[tuple[int, str]] = []  # how far each stood behind an added test, and its id

    def has(self, id: str, names: list[str], module: Any, function: Any) -> bool:
        """Whether a test is an added one. `names` lead from its module to it, and it may be inherited."""
        file, home = _file_of(module), _file_of(sys.modules.get(getattr(function, "__module__", "")))
        if file in self._names and file not in self._found:
            self._found[file] = []
            self._is_mixed |= any(_is_fixture(getattr(module, name, None)) for name in self._names[file])
        if names and names[0] in self._names.get(file, ()):
            self._found[file].append(id)
        elif names and any(name.endswith(f".{names[-1]}") for name in self._names.get(home, ())):
            self._found.setdefault(home, []).append(id)
        else:
            return False
        return True

    def last(
        self, tests: list[Any], added: list[Any], describe: Callable[[Any], tuple[str, object]]
    ) -> list[Any]:
        """Return the tests with the added ones at the end. `describe` gives a test's id and module."""
        chosen = set(map(id, added))
        ordered = [test for test in tests if id(test) not in chosen] + added
        self._is_moved = list(map(id, ordered)) != list(map(id, tests))
        latest: dict[object, int] = {}  # where each module's latest added test stood
        for place, test in enumerate(tests):
            name, module = describe(test)
            if id(test) in chosen:
                latest[module] = place
            elif module in latest:
                self._followers.append((place - latest[module], name))
        return ordered

    def before(self, is_added: bool) -> None:
        """Note that a test is about to be set up."""
        self._is_mixed |= self._has_begun and not is_added
        if is_added and not self._has_begun:
            self._has_begun, self._before = True, _state()

    def after_the_last(self) -> None:
        self._is_mixed |= self._before != _state()  # which an old fixture's teardown may yet look at

    def report(self) -> None:
        loaded = set(map(_file_of, list(sys.modules.values()))) if ORDERS["witnesses"] else set()
        is_apart = not self._is_mixed and all(
            str(Path(ORDERS["root"], path)) in loaded for path in ORDERS["witnesses"]
        )
        order = "kept"
        if self._is_moved:
            order = "moved" if is_apart else "matters"
        followers = [name for _, name in sorted(self._followers)]
        emit("added", files=self._found if is_apart else {}, order=order, followers=followers)


def _file_of(module: Any) -> str:
    return _real_path(str(vars(module).get("__file__") if isinstance(module, type(sys)) else ""))


@functools.lru_cache(maxsize=None)  # noqa: UP033
def _real_path(file: str) -> str:
    return os.path.realpath(file)


def _is_fixture(value: object) -> bool:
    return "Fixture" in type(value).__name__ or "_pytestfixturefunction" in getattr(value, "__dict__", ())


def _state() -> object:
    """Return what a test can leave behind in the process, as far as that shows without running any code."""
    values: dict[object, object] = {}
    pending: list[tuple[object, Any, int]] = []
    for name, module in sys.modules.copy().items():
        space = vars(module) if type(module) is type(sys) else {}
        file = str(space.get("__file__"))
        if file.startswith(ORDERS["root"]) and "site-packages" not in file:
            pending += [((name, key), value, _DEPTH) for key, value in space.items() if key[:2] != "__"]
        elif name in _PROCESS_WIDE:
            values[name] = {key: id(value) for key, value in space.items() if callable(value)}
    seen = set()
    for key, value, depth in pending:  # which grows
        values[key] = value if type(value) in _SIMPLE else id(value)
        if depth and id(value) not in seen and len(pending) < _MOST_VALUES:
            seen.add(id(value))
            pending += [((id(value), inner), part, depth - 1) for inner, part in _parts(value)]
    variables = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    return values, variables, os.getcwd(), list(sys.path)  # noqa: PTH109


def _parts(value: Any) -> list[tuple[object, Any]]:
    kind = type(value)
    if issubclass(kind, dict):
        return list(enumerate(dict.values(value)))
    for container in (list, tuple, set):
        if issubclass(kind, container):
            return list(enumerate(container.__iter__(value)))
    if kind is type(sys) or kind.__module__.startswith(("_pytest", "unittest", "logging")):
        return []
    try:
        space = (
            type.__getattribute__(value, "__dict__")
            if issubclass(kind, type)
            else object.__getattribute__(value, "__dict__")
        )
    except AttributeError:
        return []
    return [
        (name, part)
        for name, part in space.items()
        if not str(name).startswith(("__", "_class_cleanups", "tearDown_"))
    ]
