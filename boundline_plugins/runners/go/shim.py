"""Runs in the place of `go`: it logs the events of `go test`, and leaves every other command alone."""

import json
import os
import re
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
_CHOOSE_FILES = ("-tags", "-mod", "-modfile", "-overlay", "-race", "-msan", "-asan")
#: With any other flag, a run may write a file or be meant to repeat.
_MAY_BE_CACHED = {
    *("cover", "failfast", "json", "mod", "p", "parallel", "race", "run", "short", "skip", "tags"),
    *("timeout", "trimpath", "v", "vet"),
}
#: The standard packages that give no way to a file, a process, a server or a library in C.
_SELF_CONTAINED = re.compile(
    r"bufio|bytes|cmp|context|embed|errors|flag|fmt|html|io|io/fs|iter|log|log/slog|maps|path|reflect|runtime"
    r"|slices|sort|strconv|strings|time|unique|net/(netip|url)|text/(scanner|tabwriter)|go/(ast|token)"
    r"|crypto(/(aes|cipher|ecdsa|ed25519|hmac|md5|rand|rsa|sha\d+|subtle))?|database/sql/driver"
    r"|(compress|container|encoding|hash|image|math|regexp|sync|testing|unicode)(/.*)?"
)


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

    if settings["is_trial"]:
        kept = [flag for flag in kept if not flag.startswith(("-cover", "-test.cover"))]
    stem = folder / f"{time.time_ns()}-{os.getpid()}"
    lister = [go, "list", "-e", *(flag for flag in kept if flag.partition("=")[0] in _CHOOSE_FILES)]
    cover = _plan_coverage(lister, words[1:], kept, settings) if settings["watched"] else {}
    batches = []
    if cover.get("covered"):
        measure = [f"-coverpkg={','.join(cover['watched'])}", f"-coverprofile={stem}.cover"]
        batches.append((cover["covered"], [*measure, *_afresh(named)]))
    if not (batches or settings["is_trial"]):
        batches = _batches(lister, words[1:], named, settings, is_plain=not rest)
    elif cover.get("others") and not settings["is_trial"]:
        batches += _batches(lister, cover["others"], named, settings, is_plain=not rest)

    with stem.with_suffix(".jsonl").open("wb") as log:

        def test(packages: list[str], *more: str) -> tuple[int, dict[str, set[str]]]:
            command = [go, "test", "-json", "-failfast=false", *packages, *kept, *more]
            with subprocess.Popen([*command, *rest], stdout=subprocess.PIPE) as process:
                assert process.stdout
                events = _relay(process.stdout, log, settings["most_bytes"], raw="json" in named)
                crashed = _crashes(events, seen)
            return process.returncode, crashed

        seen: set[str] = set()
        _write(log, cwd=str(Path.cwd()), flags=kept)
        status, crashed = 0, dict[str, set[str]]()
        for packages, more in batches:
            batch_status, batch_crashed = test(packages, *more)
            status, crashed = status or batch_status, crashed | batch_crashed
        for package, tried in crashed.items():  # a panic hides the package's later tests
            again = [flag for flag in batches[-1][1] if not flag.startswith("-cover")]
            for _ in range(MOST_RESTARTS):
                skip = "|".join(filter(None, [named.get("skip"), _any_of(sorted(tried))]))
                targets = words[1:] if package == "command-line-arguments" else [package]
                _, crashed_again = test(targets, *again, f"-skip={skip}")
                if not (later := crashed_again.get(package, set()) - tried):
                    break
                tried |= later
        listing = [go, "list", "-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}", *sorted(seen)]
        lines = _lines(listing)
        _write(log, status=status, folders=dict(line.partition(" ")[::2] for line in lines))
    if cover:
        _save_coverage(stem, cover | {"crashed": list(crashed)}, named)
    return status


def _plan_coverage(
    lister: list[str], patterns: list[str], flags: list[str], settings: dict[str, Any]
) -> dict[str, Any]:
    """Return the packages, and which of them to test with coverage: those that link a watched one."""
    fields = "{{.ImportPath}}|{{.Name}}|{{.DepOnly}}|{{join .Deps `,`}}|{{join .GoFiles `,`}},"
    template = "{{if not .Standard}}" + fields + "{{join .CgoFiles `,`}}|{{.Dir}}{{end}}"
    packages, programs, listed = {}, {}, []
    for line in _lines([*lister, "-test", "-deps", "-f", template, *patterns]):
        path, name, is_dependency, imports, files, folder = line.split("|", 5)
        linked = [each.partition(" ")[0] for each in imports.split(",")]
        if name == "main" and path.removesuffix(".test") in listed:
            programs[path.removesuffix(".test")] = [path.removesuffix(".test"), *linked]
        elif " " not in path:
            packages[path] = {"folder": folder, "files": files.split(",")}
            packages[path]["links"] = [path, *linked] if name == "main" else []
            listed += [path] if is_dependency == "false" else []
    watched = {path for path, package in packages.items() if package["folder"] in settings["watched"]}
    reaching = [path for path in listed if watched.intersection(programs.get(path, ()))]
    has_own = "-cover" in " ".join([*flags, os.environ.get("GOFLAGS", "")]).replace("test.", "")
    covered = [path for path in reaching if packages[path]["folder"] not in settings["sensitive"]]
    if "command-line-arguments" in listed or (has_own and not settings["is_trial"]):
        covered = []
    return {
        "cwd": str(Path.cwd()),
        "packages": packages,
        "programs": {path: sorted(watched.intersection(linked)) for path, linked in programs.items()},
        "watched": sorted(watched),
        "covered": covered,
        "others": [path for path in listed if path not in covered],
    }


def _save_coverage(stem: Path, plan: dict[str, Any], named: dict[str, str | None]) -> None:
    """Leave the plan beside the profile, which is a copy of the project's own if it wrote one."""
    theirs = Path(named.get("outputdir") or "", named.get("coverprofile") or "")
    if not plan["covered"] and theirs.is_file() and theirs.stat().st_mtime_ns >= int(stem.name.split("-")[0]):
        stem.with_suffix(".cover").write_bytes(theirs.read_bytes())
    stem.with_suffix(".plan").write_text(json.dumps(plan))


def _afresh(named: dict[str, str | None]) -> list[str]:
    return [] if "count" in named else ["-count=1"]


def _batches(
    lister: list[str],
    patterns: list[str],
    named: dict[str, str | None],
    settings: dict[str, Any],
    *,
    is_plain: bool,
) -> list[tuple[list[str], list[str]]]:
    """Return each list of packages to test, with the flags to add for it."""
    afresh = _afresh(named)
    if (only := settings["only"]) and (listed := _lines([*lister, "-find", *patterns])):
        if not (wanted := [package for package in listed if package in only]):
            return []
        names = sorted({name for package in wanted for name in only[package]})
        chosen = [f"-run={_any_of(names)}"] if all(only[package] for package in wanted) else []
        return [(patterns if wanted == listed else wanted, [*afresh, *chosen])]
    if patterns and is_plain and (timeout := _salted_timeout(named, settings["salt"])):
        closed, others = _closed_packages(lister, patterns)
        if closed:
            return [(closed, [timeout]), (others, afresh)] if others else [(patterns, [timeout])]
    return [(patterns, afresh)]


def _salted_timeout(named: dict[str, str | None], salt: int | None) -> str | None:
    """Return the flag that puts the salt into the cache's key: the same time limit, and some nanoseconds."""
    timeout = named.get("timeout") or "10m"
    if salt is None or named.keys() - _MAY_BE_CACHED or "timeout" in os.environ.get("GOFLAGS", ""):
        return None
    return f"-timeout={timeout}{salt % 10**9 + 1}ns" if re.fullmatch(r"[1-9].*[a-z]", timeout) else None


def _closed_packages(lister: list[str], patterns: list[str]) -> tuple[list[str], list[str]]:
    """Return the packages whose tests can read nothing outside their own process, and the others."""
    fields = "{{.ImportPath}}|{{.DepOnly}}|{{join .Imports `,`}}|{{join .Deps `,`}}"
    template = "{{if not .Standard}}" + fields + "{{end}}"
    rows = [line.split("|") for line in _lines([*lister, "-test", "-deps", "-f", template, *patterns])]
    not_standard = {row[0] for row in rows}
    doors, programs, listed = set[str](), dict[str, list[str]](), list[str]()
    for name, is_dependency, imports, dependencies in rows:
        standard = set(imports.split(",")) - not_standard - {""}
        if name.endswith(".test"):
            programs[name.removesuffix(".test")] = dependencies.split(",")
        elif not all(map(_SELF_CONTAINED.fullmatch, standard)):
            doors.add(name)
        if is_dependency == "false" and " " not in name:
            listed.append(name)
    listed = [name for name in listed if not (name.endswith(".test") and name[: -len(".test")] in listed)]
    closed = [name for name in listed if name in programs and doors.isdisjoint(programs[name])]
    if "command-line-arguments" in listed:
        return [], listed
    return closed, [name for name in listed if name not in closed]


def _lines(command: list[str]) -> list[str]:
    return os.fsdecode(subprocess.run(command, capture_output=True).stdout).splitlines()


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
