"""Reading a run of `cargo test`. An id is `PACKAGE::TARGET.rs::name`, or `PACKAGE::doc::item[N]`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import tomli

from boundline_core.api import Place, TestResult
from boundline_plugins._shared.runners.reports import excerpt, own_path
from boundline_plugins._shared.runners.shims import Log, command_in
from boundline_plugins.runners.cargo.libtest import read_suite

_HEADING = re.compile(r"   (?:Running .* \((?:.*/)?([^/]+)\)|Doc-tests (\S+))$")
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_PLACE = re.compile(r"(?:panicked at|^ +at|^ *-->) (\S[^:\n]{0,200}\.rs):(\d+)", re.MULTILINE)
_NOISE = re.compile(
    r"^(stack backtrace:\n( .*\n)*|note: .*RUST_BACKTRACE.*\n)| \(\d+\)(?= panicked)", re.MULTILINE
)
_SHAPING = re.compile(
    r"(?<!\S)(?:--(?:all-features|no-default-features|release)"
    r"|(?:-F|--features|--manifest-path)[ =]\S+)(?!\S)"
)


@attrs.frozen
class _Target:
    package: str
    folder: Path
    file: Path
    kind: str
    name: str

    @property
    def selection(self) -> list[str]:
        named = self.kind in ("bin", "test", "example", "bench")
        return [f"--{self.kind}", self.name] if named else ["--lib"]

    def test_file(self, root: Path) -> str | None:
        return own_path(self.file, root) if self.kind == "test" else None


def results(log: Log, root: Path) -> Iterator[TestResult]:
    built: dict[str, dict[str, Any]] = {}
    suites: list[tuple[dict[str, Any], bool, list[str]]] = []
    for line in log[1:-1]:
        if line.get("reason") == "compiler-artifact":
            if line["executable"]:
                built[Path(line["executable"]).name] = line
            if line["target"]["doctest"] and "path+" in line["package_id"]:
                built[line["target"]["name"].replace("-", "_")] = line
        elif line.get("reason") == "compiler-message":
            if line["message"]["level"] == "error":
                yield _uncompiled(_target(line), line["message"]["rendered"], log, root)
        elif "text" in line:
            heading = _HEADING.search(line["text"][-1000:])  # a program may have died in mid-line
            if heading and (artifact := built.get(heading[1] or heading[2].replace("-", "_"))):
                suites.append((artifact, bool(heading[2]), []))
            elif suites:
                suites[-1][2].append(line["text"].rstrip("\r\n"))
    for artifact, doctests, lines in suites:
        yield from _suite(_target(artifact), lines, log, root, doctests=doctests)


def _target(message: dict[str, Any]) -> _Target:
    manifest, target = Path(message["manifest_path"]), message["target"]
    package = tomli.loads(manifest.read_text(encoding="utf-8-sig"))["package"]["name"]
    return _Target(package, manifest.parent, Path(target["src_path"]), target["kind"][0], target["name"])


def _uncompiled(target: _Target, text: str, log: Log, root: Path) -> TestResult:
    """One error keeps all of the package's tests from running."""
    return TestResult(
        id=target.package,
        outcome="unloadable",
        path=target.test_file(root),
        message=excerpt(text),
        frames=_frames(text, target, root)[-1:],
        command=_command(target, ["--no-run"], log, root),
    )


def _suite(
    target: _Target, lines: list[str], log: Log, root: Path, *, doctests: bool
) -> Iterator[TestResult]:
    suite, path = read_suite(lines), target.test_file(root)
    place = (
        target.file.relative_to(target.folder)
        if target.file.is_relative_to(target.folder)
        else target.file.name
    )
    prefix = f"{target.package}::{'doc' if doctests else place}"
    selection = ["--doc"] if doctests else target.selection
    numbered = _numbered(list(suite.outcomes)) if doctests else {}
    for name, outcome in suite.outcomes.items():
        test = TestResult(id=f"{prefix}::{numbered.get(name, name)}", outcome=outcome, path=path)
        if outcome == "failed":
            text = "\n".join(suite.output.get(name, ())) + "\n"
            doctest = _DOCTEST.match(name)
            # Rustdoc splits its arguments at spaces, so a doctest is selected by its item.
            only = [doctest[2] or doctest[1]] if doctest else ["--exact", name]
            at = f"panicked at {doctest[1]}:{doctest[3]}" if doctest else text
            panic = text.rfind("\nthread '", 0, text.find(" panicked at ") + 1)
            test = attrs.evolve(
                test,
                message=excerpt(_NOISE.sub("", text[max(panic, 0) :])),
                conclusive="Couldn't compile the test" not in text,
                frames=_frames(at, target, root),
                command=_command(target, [*selection, "--", *only], log, root),
            )
        yield test
    if not suite.whole:
        ending = "\n".join(line for line in lines[-12:] if line.strip() and not line.startswith("test "))
        yield TestResult(
            id=prefix,
            outcome="unloadable",
            path=path,
            message=excerpt(f"The process ended before every test had a result.\n{ending}"),
            command=_command(target, selection, log, root),
        )


def _numbered(names: list[str]) -> dict[str, str]:
    """A doctest's name holds its line, which moves. Its rank among the item's examples does not."""
    ranks, ids = Counter[str](), {}
    for match in sorted(filter(None, map(_DOCTEST.match, names)), key=lambda each: (each[1], int(each[3]))):
        item = match[2] or "crate"
        ranks[item] += 1
        ids[match.string] = f"{item}[{ranks[item]}]"
    return ids


def _frames(text: str, target: _Target, root: Path) -> tuple[Place, ...]:
    """Paths are relative to the package or to its workspace, and come innermost first."""
    places = []
    for name, line in _PLACE.findall(text[:100_000]):
        files = (folder / name for folder in (target.folder, *target.folder.parents))
        if (file := next(filter(Path.is_file, files), None)) and (path := own_path(file, root)):
            places.append(Place(path=path, line=int(line)))
    return tuple(reversed(dict.fromkeys(places)))


def _command(target: _Target, arguments: list[str], log: Log, root: Path) -> str:
    shaping = " ".join(_SHAPING.findall(" ".join(flag.replace(" ", ",") for flag in log[0]["flags"])))
    return command_in(log, root, ["cargo", "test", "-p", target.package, *shaping.split(), *arguments])
