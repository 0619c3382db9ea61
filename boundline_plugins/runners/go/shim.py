"""Runs in the place of `go`: it logs the events of `go test`, and leaves every other command alone."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

MOST_RESTARTS = 20  # of one package, after a test has taken its process down
_RUNS_NO_TEST = {"c", "n", "h", "help", "list"}
_SWITCHES = {
    *("a", "artifacts", "asan", "benchmem", "buildvcs", "cover", "failfast", "fullpath", "json"),
    *("linkshared", "modcacherw", "msan", "race", "short", "trimpath", "v", "work", "x", *_RUNS_NO_TEST),
}


def main(folder: Path, arguments: list[str]) -> int:
    settings = json.loads((folder / "settings.json").read_bytes())
    go = settings["program"]
    flags, words, rest = _parse(arguments)
    named = {name.removeprefix("test."): value for name, value in flags}
    if words[:1] != ["test"] or _RUNS_NO_TEST & named.keys():
        os.execv(go, [go, *arguments])
    os.chdir(named.get("C") or ".")
    os.environ["PATH"] = os.pathsep.join(part for part in os.get_exec_path() if part != str(folder))
    kept = [
        f"-{name}" if value is None else f"-{name}={value}"
        for name, value in flags
        if name.removeprefix("test.") not in ("C", "json", "failfast", "v")
    ]

    with (folder / f"{time.time_ns()}-{os.getpid()}.jsonl").open("wb") as log:

        def test(packages: list[str], *more: str) -> tuple[int, dict[str, set[str]]]:
            only = [f"-run={_any_of(settings['only'])}"] if settings["only"] else []
            command = [go, "test", "-json", "-count=1", "-failfast=false", *packages, *kept, *only, *more]
            with subprocess.Popen([*command, *rest], stdout=subprocess.PIPE) as process:
                assert process.stdout
                events = _relay(process.stdout, log, settings["most_bytes"], raw="json" in named)
                crashed = _crashes(events, seen)
            return process.returncode, crashed

        seen: set[str] = set()
        _write(log, cwd=str(Path.cwd()), flags=kept)
        status, crashed = test(words[1:])
        for package, tried in crashed.items():  # a panic hides the package's later tests
            for _ in range(MOST_RESTARTS):
                skip = "|".join(filter(None, [named.get("skip"), _any_of(sorted(tried))]))
                targets = words[1:] if package == "command-line-arguments" else [package]
                _, crashed_again = test(targets, f"-skip={skip}")
                if not (more := crashed_again.get(package, set()) - tried):
                    break
                tried |= more
        listing = [go, "list", "-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}", *sorted(seen)]
        lines = os.fsdecode(subprocess.run(listing, capture_output=True).stdout).splitlines()
        _write(log, status=status, folders=dict(line.partition(" ")[::2] for line in lines))
    return status


def _parse(arguments: list[str]) -> tuple[list[tuple[str, str | None]], list[str], list[str]]:
    """The flags with their values, the subcommand with its packages, and what is for the tests alone."""
    flags: list[tuple[str, str | None]] = []
    words, wants_value = list[str](), False
    for index, argument in enumerate(arguments):
        name, equals, value = argument.lstrip("-").partition("=")
        if argument in ("-args", "--args", "--"):
            return flags, words, arguments[index:]
        if argument.startswith("-") and name[:1].isalpha():
            flags.append((name, value if equals else None))
            wants_value = not equals and name.removeprefix("test.") not in _SWITCHES
        elif wants_value:
            flags[-1], wants_value = (flags[-1][0], argument), False
        else:
            words.append(argument)
    return flags, words, []


def _relay(stream: IO[bytes], log: IO[bytes], most_bytes: int, *, raw: bool) -> Iterator[dict[str, Any]]:
    """Log each event, and print what the caller asked for: the event, or the text in it."""
    for line in stream:
        try:
            event = json.loads(line) if line.startswith(b"{") else {}
        except ValueError:
            event = {}
        if "Action" not in event:  # before Go 1.24, a failed build is reported in plain text
            event = {"Action": "build-output", "Output": line.decode(errors="replace")}
        if log.tell() <= most_bytes:
            _write(log, **event)
        sys.stdout.buffer.write(line if raw else event.get("Output", "").encode(errors="replace"))
        sys.stdout.buffer.flush()
        yield event


def _crashes(events: Iterator[dict[str, Any]], packages: set[str]) -> dict[str, set[str]]:
    """The tests that had their turn, in each package that never reached its verdict. Adds to `packages`."""
    tried: dict[str, set[str]] = {}
    for event in events:
        if not (package := event.get("Package")):
            continue
        packages.add(package)
        test = event.get("Test", "")
        if not test and event.get("Output") in ("PASS\n", "FAIL\n"):
            tried.pop(package, None)
        elif event["Action"] in ("run", "cont") and "/" not in test:
            tried.setdefault(package, set()).add(test)
        elif event["Action"] == "pause":
            tried.get(package, set()).discard(test)
    return {package: tests for package, tests in tried.items() if tests}


def _any_of(names: list[str]) -> str:
    return f"^({'|'.join(names)})$"


def _write(log: IO[bytes], /, **line: Any) -> None:
    log.write(json.dumps(line).encode() + b"\n")


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
