"""Runs inside the project's own Python, and appends each test's result to a file beside itself.

The package is copied there under another name, so it imports nothing of Boundline and must suit Python 3.8.
"""

from __future__ import annotations

import json
import os
import site
import sys
from json import dumps
from os import write
from pathlib import Path
from typing import Any, Iterable  # noqa: UP035

HERE = Path(__file__).parent.parent
ORDERS = json.loads((HERE / "orders.json").read_bytes())
_ONLY = set(ORDERS["only"])
_report: int | None = None


def is_busy() -> bool:
    """Whether a runner is reporting. Any other in this process is a test's own business."""
    return _report is not None


def emit(event: str, **facts: Any) -> None:
    """Append an event to the report, through names bound early, as tests may replace `json.dumps`."""
    if _report is not None:
        write(_report, (dumps({"event": event, **facts}) + "\n").encode())


def begin(runner: str) -> None:
    global _report
    _report = os.open(HERE / f"{runner}.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def emit_start(arguments: list[str], base: str) -> None:
    """Report how this interpreter runs a single test. Paths in ids are relative to `base`."""
    emit(
        "start",
        cwd=str(Path.cwd()),
        base=base,
        python=sys.executable,
        arguments=arguments,
        path=_theirs("PYTHONPATH", os.pathsep),
        settings=os.environ.get("DJANGO_SETTINGS_MODULE"),
    )


def emit_loaded(plugins: Iterable[object] = ()) -> None:
    support = [getattr(each, "__file__", None) for each in (*plugins, sys.modules["__main__"])]
    spaces = ((name, vars(each)) for name, each in sys.modules.copy().items() if type(each) is type(sys))
    emit(
        "loaded",
        modules={name: str(space["__file__"]) for name, space in spaces if space.get("__file__")},
        support=[file for file in support if isinstance(file, str)],
        sites=[*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])],
    )


def end() -> None:
    global _report
    if _report is not None:
        os.close(_report)
    _report = None


def hide() -> None:
    """The processes that the tests start are not the suite, and must not report as it."""
    for name, separator in (("PYTEST_PLUGINS", ","), ("PYTHONPATH", os.pathsep)):
        rest = _theirs(name, separator)
        os.environ.pop(name, None)
        if rest:
            os.environ[name] = separator.join(rest)


def _theirs(name: str, separator: str) -> list[str]:
    ours = ("", str(HERE), f"{__name__}.in_pytest")
    return [part for part in os.environ.get(name, "").split(separator) if part not in ours]


def is_wanted(test: str, separators: str) -> bool:
    """Whether the run is to include this test: by its own id, or that of whatever holds it."""
    holders = (test[:index] for index, letter in enumerate(test) if letter in separators)
    return not _ONLY or test in _ONLY or not _ONLY.isdisjoint(holders)
