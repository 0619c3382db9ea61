"""Reading what the probe wrote."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from boundline_core.api import Invocation, Place, Report, TestResult
from boundline_plugins._shared.reports import CUT_SHORT

_WORST_FIRST = ("unloadable", "failed", "passed", "skipped")
_FRAME = re.compile(r'^(?:E?\s*File "(.+\.py)", line (\d+)|(\S.*\.py):(\d+):)', re.MULTILINE)
_INSTALLED = {"site-packages", "dist-packages"}


def read_report(runner: str, invocation: Invocation) -> Report | None:
    file = invocation.scratch / f"{runner}.jsonl"
    if not file.exists():
        return None
    root = cwd = invocation.root
    tests: dict[str, TestResult] = {}
    copies: dict[str, str] = {}
    running, whole = 0, True
    for text in file.read_text(encoding="utf-8", errors="replace").splitlines():
        try:
            line = json.loads(text)
        except ValueError:
            whole = False
            break
        match line["event"]:
            case "start":
                running, cwd = running + 1, Path(line["cwd"])
            case "end":
                running -= 1
                copies.update(_copies(line["modules"], root))
            case "stopped":
                whole = False
            case "test":
                test = _test(line, root, cwd)
                tests[test.id] = min(
                    tests.get(test.id, test), test, key=lambda t: (_WORST_FIRST.index(t.outcome), not t.path)
                )
    whole = whole and not running and file.stat().st_size > 0
    return Report(tests=tuple(tests.values()), fault="" if whole else CUT_SHORT, copies=copies)


def _test(line: Mapping[str, Any], root: Path, cwd: Path) -> TestResult:
    frames = tuple(
        Place(path=path, line=int(match[2] or match[4]))
        for match in _FRAME.finditer(line["text"])
        if (path := _own(cwd / (match[1] or match[3]), root))
    )
    module = f"/{line['id'].rpartition('.')[2]}.py"  # of a file that unittest could not load
    named = (frame.path for frame in frames if f"/{frame.path}".endswith(module))
    path = _own(Path(line["file"]), root) if line["file"] else next(named, None)
    return TestResult(
        id=line["id"],
        outcome=line["outcome"],
        path=path,
        message=_message(line["text"]),
        frames=frames,
    )


def _message(text: str) -> str:
    """The failing line and its error, without the rest of the traceback."""
    lines = text.strip().splitlines()
    marked = [line for line in lines if line.startswith(("E ", "> "))]
    last_frame = max((index for index, line in enumerate(lines) if line.startswith("  File ")), default=-1)
    kept = marked or [line for line in lines[last_frame + 1 :] if line.strip(" ^~")]
    return "\n".join(line[:300] for line in kept[:15])


def _own(file: Path, root: Path) -> str | None:
    """The relative path of one of the project's own files."""
    file = file.resolve()
    if not file.is_relative_to(root) or _INSTALLED & set(file.relative_to(root).parts[:-1]):
        return None
    return file.relative_to(root).as_posix()


def _copies(modules: Mapping[str, str], root: Path) -> Iterator[tuple[str, str]]:
    """The project's files in whose place the tests imported an installed or built file with other bytes."""
    for name, location in modules.items():
        loaded = Path(location)
        if (
            loaded.suffix != ".py"
            or name.partition(".")[0] in sys.stdlib_module_names
            or not loaded.is_file()
        ):
            continue
        stem = name.replace(".", "/") + "/__init__" * (loaded.name == "__init__.py")
        for path in (f"{folder}{stem}.py" for folder in ("", "src/", "lib/")):
            if (
                (root / path).is_file()
                and (_own(loaded, root) or "build/").startswith("build/")
                and (root / path).read_bytes() != loaded.read_bytes()
            ):
                yield path, location
