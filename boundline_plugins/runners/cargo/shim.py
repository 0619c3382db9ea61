"""Runs in the place of `cargo`: it logs what `cargo test` says, and leaves every other command alone."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

#: These drop the names of tests and programs, mix other text into their lines, or stop early.
_UNWANTED = re.compile(r"-q|-v+|--(quiet|verbose|no-?capture|(no-)?fail-fast)")
_UNWANTED_WITH_VALUE = ("--color", "--format", "--message-format")
_PLAIN = {"CARGO_TERM_COLOR": "never", "CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false"}


def main(folder: Path, arguments: list[str]) -> int:
    settings = json.loads((folder / "settings.json").read_bytes())
    cargo, kept = settings["program"], list(_wanted(arguments))
    subcommand = next((word for word in kept if not word.startswith(("+", "-"))), None)
    if subcommand not in ("test", "t") or {"--no-run", "--list", "--help", "-h"} & set(kept):
        os.execv(cargo, [cargo, *arguments])
    split = kept.index("--") if "--" in kept else len(kept)
    ours, theirs = kept[:split], [*kept[split + 1 :], *settings["only"]]
    command = [cargo, *ours, "--no-fail-fast", "--message-format=json", "--", *theirs]
    path = os.pathsep.join(part for part in os.get_exec_path() if part != str(folder))
    env = {**os.environ, **_PLAIN, "PATH": path, "RUST_TEST_NOCAPTURE": "0"}
    raw = bool(re.search(r"--message-format[ =]json", " ".join(arguments)))

    with (folder / f"{time.time_ns()}-{os.getpid()}.jsonl").open("wb") as log:
        _write(log, cwd=str(Path.cwd()), flags=ours)
        # One pipe keeps each program's name, on stderr, ahead of its tests, on stdout.
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            for line in process.stdout or ():
                text = line.decode(errors="replace")
                message = _message(text)
                if log.tell() <= settings["most_bytes"]:
                    _write(log, **(message or {"text": text}))
                shown = message.get("message", {}).get("rendered", "") if message and not raw else text
                sys.stdout.buffer.write(shown.encode())
                sys.stdout.buffer.flush()
        _write(log, status=process.returncode)
    return process.returncode


def _wanted(arguments: list[str]) -> Iterator[str]:
    remaining = iter(arguments)
    for argument in remaining:
        if argument in _UNWANTED_WITH_VALUE:
            next(remaining, None)
        elif not (_UNWANTED.fullmatch(argument) or argument.partition("=")[0] in _UNWANTED_WITH_VALUE):
            yield argument


def _message(text: str) -> dict[str, Any]:
    """What cargo says of the build, if this line is that."""
    if not text.startswith(('{"reason":"compiler-', '{"reason":"build-')):
        return {}
    try:
        return dict(json.loads(text))
    except ValueError:
        return {}


def _write(log: IO[bytes], /, **line: Any) -> None:
    log.write(json.dumps(line).encode() + b"\n")


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
