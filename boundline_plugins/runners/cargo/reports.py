"""Reading a run of `cargo test`. An id is `PACKAGE::TARGET.rs::name`, or `PACKAGE::doc::item[N]`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import tomli

from boundline_core.api import TestResult
from boundline_plugins._shared.runners.reports import excerpt
from boundline_plugins._shared.runners.shims import Log
from boundline_plugins.runners.cargo import nextest
from boundline_plugins.runners.cargo.libtest import durations, read_suite
from boundline_plugins.runners.cargo.targets import Target, panic_message

_HEADING = re.compile(r"   (?:Running .* \((?:.*/)?([^/]+)\)|Doc-tests (\S+))$")
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")


def results(log: Log, root: Path) -> Iterator[TestResult]:
    if "nextest" in log[0]:
        yield from nextest.results(log, root)
        return
    built: dict[str, dict[str, Any]] = {}
    suites: list[tuple[dict[str, Any], bool, Log]] = []
    for line in log[1:-1]:
        if line.get("reason") == "compiler-artifact":
            if line["executable"]:
                built[Path(line["executable"]).name] = line
            if line["target"]["doctest"] and "path+" in line["package_id"]:
                built[line["target"]["name"].replace("-", "_")] = line
        elif line.get("reason") == "compiler-message":
            if line["message"]["level"] == "error":
                yield _target(line).uncompiled(line["message"]["rendered"], log, root)
        elif "text" in line:
            heading = _HEADING.search(line["text"][-1000:])  # a program may have died in mid-line
            if heading and (artifact := built.get(heading[1] or heading[2].replace("-", "_"))):
                suites.append((artifact, bool(heading[2]), []))
            elif suites:
                suites[-1][2].append(line)
    for artifact, doctests, lines in suites:
        yield from _suite(_target(artifact), lines, log, root, doctests=doctests)


def _target(message: dict[str, Any]) -> Target:
    manifest = message["manifest_path"]
    package = tomli.loads(Path(manifest).read_text(encoding="utf-8-sig"))["package"]["name"]
    return Target.of(package, manifest, message["target"])


def _suite(target: Target, printed: Log, log: Log, root: Path, *, doctests: bool) -> Iterator[TestResult]:
    lines = [line["text"].rstrip("\r\n") for line in printed]
    suite, path = read_suite(lines), target.test_file(root)
    seconds = durations(zip(lines, (line["at"] for line in printed), strict=True))
    prefix = f"{target.package}::doc" if doctests else target.id
    selection = ["--doc"] if doctests else target.selection
    numbered = _numbered(list(suite.outcomes)) if doctests else {}
    for name, outcome in suite.outcomes.items():
        id = f"{prefix}::{numbered.get(name, name)}"
        test = TestResult(id=id, outcome=outcome, path=path, seconds=seconds.get(name, 0))
        if outcome == "failed":
            text = "\n".join(suite.output.get(name, ())) + "\n"
            doctest = _DOCTEST.match(name)
            # Rustdoc splits its arguments at spaces, so a doctest is selected by its item.
            only = [doctest[2] or doctest[1]] if doctest else ["--exact", name]
            at = f"panicked at {doctest[1]}:{doctest[3]}" if doctest else text
            test = attrs.evolve(
                test,
                message=panic_message(text),
                conclusive="Couldn't compile the test" not in text,
                frames=target.frames(at, root),
                command=target.command([*selection, "--", *only], log, root),
            )
        yield test
    if not suite.whole:
        ending = "\n".join(line for line in lines[-12:] if line.strip() and not line.startswith("test "))
        yield TestResult(
            id=prefix,
            outcome="unloadable",
            path=path,
            message=excerpt(f"The process ended before every test had a result.\n{ending}"),
            command=target.command(selection, log, root),
        )


def _numbered(names: list[str]) -> dict[str, str]:
    """A doctest's name holds its line, which moves. Its rank among the item's examples does not."""
    ranks, ids = Counter[str](), {}
    for match in sorted(filter(None, map(_DOCTEST.match, names)), key=lambda each: (each[1], int(each[3]))):
        item = match[2] or "crate"
        ranks[item] += 1
        ids[match.string] = f"{item}[{ranks[item]}]"
    return ids
