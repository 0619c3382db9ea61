"""Runs in the place of `cargo`: it logs `cargo test` and nextest, and leaves every other command alone."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, Any, NamedTuple


class _Flags(NamedTuple):
    """Two patterns: for the flags that stand alone, and for those that take a value."""

    alone: str
    with_value: str

    def split(self, arguments: list[str]) -> tuple[list[str], list[str]]:
        """Return the arguments that are these flags or their values, and the others."""
        these, others, remaining = list[str](), list[str](), iter(arguments)
        for argument in remaining:
            if re.fullmatch(self.with_value, argument):
                these += [argument, next(remaining, "")]
            else:
                name = argument.partition("=")[0] if argument.startswith("--") else argument[:2]
                is_one = re.fullmatch(self.alone, argument) or re.fullmatch(self.with_value, name)
                (these if is_one else others).append(argument)
        return these, others


#: These drop the names of tests and programs, mix other text into their lines, or stop early.
_UNWANTED = _Flags(
    r"-q|-v+|--(quiet|verbose|no-?capture|(no-)?fail-fast|n?ff|no-output-indent)",
    r"--(color|(message-)?format|max-fail|(final-)?status-level|(failure|success)-output)",
)
_WORKSPACE = _Flags(r"--(frozen|locked|offline)", r"--manifest-path")
_FEATURES = _Flags(r"--(all|no-default)-features", r"-F|--features|--target")
_PACKAGES = _Flags(r"--workspace|--all", r"-p|--package|--exclude")
_ALL_TARGETS = _Flags(r"--tests|--all-targets", r"(?!)")
_SOME_TARGETS = _Flags(r"--(lib|doc|bins|examples|benches)", r"--(bin|example|test|bench)")
_PREBUILT = _Flags(r"(?!)", r"--(archive-file|binaries-metadata)")
_PLAIN = {
    "CARGO_TERM_COLOR": "never",
    "CARGO_TERM_QUIET": "false",
    "CARGO_TERM_VERBOSE": "false",
    "NEXTEST_MESSAGE_FORMAT": "human",
    "NEXTEST_NO_OUTPUT_INDENT": "false",
    "RUST_TEST_NOCAPTURE": "0",
}
_FOR_NEXTEST = (
    *("--status-level=all", "--final-status-level=fail"),
    *("--failure-output=immediate", "--success-output=immediate"),
)
_STATUS = re.compile(r"[ A-Z\d/+-]{12} \[|─|     Summary ")  # how a line of nextest's own begins

Package = dict[str, Any]  # as `cargo metadata` gives it


def main(folder: Path, arguments: list[str]) -> int:
    settings = json.loads((folder / "settings.json").read_bytes())
    kept = _UNWANTED.split(arguments)[1]
    words = [word for word in kept if not word.startswith(("+", "-"))]
    is_nextest = words[:1] == ["nextest"] and not {"run", "r"}.isdisjoint(words)
    if not (is_nextest or words[:1] in (["test"], ["t"])) or {"--no-run", "--list", "--help", "-h"} & {*kept}:
        os.execv(settings["program"], [settings["program"], *arguments])
    os.environ["PATH"] = os.pathsep.join(part for part in os.get_exec_path() if part != str(folder))
    os.environ.update(_PLAIN)
    split = kept.index("--") if "--" in kept else len(kept)
    flags, for_tests, only = kept[:split], kept[split + 1 :], settings["only"]
    cargo = [settings["program"], *(word for word in flags[:1] if word.startswith("+"))]
    if settings["watched"]:
        _measure(folder, cargo, flags, arguments)
        if settings["is_trial"]:
            return 0

    with (folder / f"{time.time_ns()}-{os.getpid()}.jsonl").open("wb") as log:
        members = _members(cargo, flags) if only or is_nextest else []
        _write(log, cwd=str(Path.cwd()), flags=flags, **({"nextest": members} if is_nextest else {}))
        chosen = _narrowed(cargo, flags, members, only) if only else flags
        status = 0
        if chosen:
            names = sorted(set().union(*only.values())) if all(only.values()) else []
            if is_nextest:
                os.environ.update({"NEXTEST_NO_TESTS": "pass"} if only else {})
                added = [*_FOR_NEXTEST, *names]
            else:
                added, for_tests = ["--message-format=json"], [*for_tests, *names]
            command = [cargo[0], *chosen, "--no-fail-fast", *added, "--", *for_tests]
            raw = bool(re.search(r"--message-format[ =]json", " ".join(arguments)))
            status = _relay(command, log, settings["most_bytes"], raw=raw)
        _write(log, status=status)
    return status


def _measure(folder: Path, cargo: list[str], flags: list[str], arguments: list[str]) -> None:
    manifests = [flag for flag in _WORKSPACE.split(flags)[0] if not re.fullmatch(_WORKSPACE.alone, flag)]
    locate = [*cargo, "locate-project", "--workspace", "--message-format=plain", *manifests]
    if manifest := os.fsdecode(subprocess.run(locate, capture_output=True).stdout).strip():
        script = Path(__file__).with_name("coverage_shim.py")
        subprocess.run([sys.executable, "-I", "-S", script, folder, Path(manifest).parent, *arguments])


def _relay(command: list[str], log: IO[bytes], most_bytes: int, *, raw: bool) -> int:
    """Run the tests. Log each line, and print what the caller would have seen."""
    is_hidden = False
    # One pipe keeps each program's name, on stderr, ahead of its tests, on stdout.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        for line in process.stdout or ():
            text = line.decode(errors="replace")
            message = _message(text)
            if log.tell() <= most_bytes:
                _write(log, **(message or {"text": text, "at": time.monotonic()}))
            if "nextest" in command and _STATUS.match(text):
                is_hidden = "PASS [" in text  # what a passing test printed is only for the log
            elif is_hidden:
                continue
            shown = message.get("message", {}).get("rendered", "") if message and not raw else text
            sys.stdout.buffer.write(shown.encode())
            sys.stdout.buffer.flush()
    return process.returncode


def _narrowed(cargo: list[str], flags: list[str], members: list[Package], only: dict[str, Any]) -> list[str]:
    """Return flags that build only the targets in `only`, or none if this command has none of those."""
    if _PREBUILT.split(flags)[0] or not (whole := _tree(cargo, flags)):
        return flags
    tested = {line[1:].partition(" ")[0] for line in whole if line.startswith("0")}
    names = tested & {unit.partition("::")[0] for unit in only}
    if not names:
        return []
    # Packages that are built together share their features, so fewer of them may make other programs.
    fewer = [*_PACKAGES.split(flags)[1], *(f"--package={name}" for name in sorted(names))]
    part = _tree(cargo, fewer) if names != tested else []
    if part and _crates(part) <= _crates(whole):
        flags = fewer
    targets = set().union(*(_targets(package, only) for package in members if package["name"] in names))
    everything, others = _ALL_TARGETS.split(flags)
    needs_all = not targets or None in targets or ("--doc" in targets and (len(targets) > 1 or everything))
    if needs_all or _SOME_TARGETS.split(flags)[0] or ("--doc" in targets and "nextest" in flags):
        return flags
    return [*others, *sorted(filter(None, targets))]


def _targets(package: Package, only: dict[str, Any]) -> set[str | None]:
    """Return the flag for each of a package's targets in `only`, and None if one cannot be run by itself."""
    flags: dict[str, str | None] = {"doc": "--doc"}
    for target in package["targets"]:
        kind, file = (
            target["kind"][0],
            os.path.relpath(target["src_path"], Path(package["manifest_path"]).parent),
        )
        if kind in ("bin", "test") and not target.get("required-features"):
            flags[file] = f"--{kind}={target['name']}"
        elif kind.endswith("lib") or kind == "proc-macro":
            flags[file] = "--lib"
    units = (unit.partition("::") for unit in only)
    return {flags.get(file) for name, _, file in units if name == package["name"]}


def _members(cargo: list[str], flags: list[str]) -> list[Package]:
    command = [*cargo, "metadata", "--no-deps", "--format-version=1", *_WORKSPACE.split(flags)[0]]
    printed = subprocess.run(command, capture_output=True).stdout
    return list(json.loads(printed)["packages"]) if printed else []


def _tree(cargo: list[str], flags: list[str]) -> list[str]:
    """Return a line for each crate that these flags build: its depth, its name and its features."""
    shaping = [word for kind in (_WORKSPACE, _FEATURES, _PACKAGES) for word in kind.split(flags)[0]]
    command = [*cargo, "tree", "--prefix=depth", "--format={p} {f}", *shaping]
    return os.fsdecode(subprocess.run(command, capture_output=True).stdout).splitlines()


def _crates(tree: list[str]) -> set[str]:
    return {line.lstrip("0123456789").removesuffix("(*)").strip() for line in tree if line}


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
