"""Noticing that the tests import ignored build output, such as `dist/`, that is older than its source."""

import contextlib
import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from boundline_core.api import Invocation
from boundline_plugins._shared.runners.reports import is_older, own_path
from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.parsers import language_of
from boundline_plugins.runners.javascript.sides import is_test

_IMPORT = re.compile(r"""\b(?:from|import|require)[ (]{0,3}["']([^"'\s]{1,200})["']""")
_BESIDE = re.compile(r"""\b(?:__dirname|meta\.dirname)((?:, *["'][\w./@-]{1,200}["']){1,10})""")
_CONDITIONS = (".", "node", "require", "import")
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", "/index.js", "/index.ts")


def find_stale_builds(imported: set[str], invocation: Invocation) -> dict[str, str]:
    """Map each source file that is newer than its build to the built file that a test imports."""
    stale = {}
    for built in sorted(filter(language_of, imported - invocation.files)):
        if not (invocation.root / built).is_file() or not (origin := _origin(built, invocation.files)):
            continue
        output, sources = origin
        files = (file for file in (invocation.root / output).rglob("*") if file.is_file())
        newest = max(files, key=lambda file: file.stat().st_mtime_ns)
        for path in invocation.files - imported:
            is_source = path.startswith(sources) and language_of(path) and not is_test(path)
            if is_source and is_older(newest, path, invocation):
                stale[path] = built
    return stale


def imports_source(tests: Iterable[str], invocation: Invocation) -> bool:
    """Return whether any of these test files reaches source of the tree by its relative imports."""
    for test in tests:
        if not all(
            map(is_test, with_imports([test], invocation, packages=False) & invocation.files - {test})
        ):
            return True
    return False


def with_imports(tests: Iterable[str], invocation: Invocation, *, packages: bool) -> set[str]:
    """These files and all that they import, directly or through other files of the tree.

    With `packages`, an import of a workspace's package counts too, which suits no runner with aliases.
    """
    reached = set(tests)
    pending = list(reached & invocation.files)
    while pending:
        found = set(_imports(pending.pop(), invocation.root, packages=packages)) - reached
        reached |= found
        pending += filter(language_of, found & invocation.files)
    return reached


def _imports(file: str, root: Path, *, packages: bool) -> Iterator[str]:
    """The workspace's files that a file imports. One that does not exist is given as it is written."""
    folder = (root / file).parent
    text = Source.on_disk(root, file).text
    joined = ["/".join([".", *re.findall(r"[\w./@-]+", pieces)]) for pieces in _BESIDE.findall(text)]
    for name in {*_IMPORT.findall(text), *filter(language_of, joined)}:
        if name.startswith("."):
            target = folder / name
        elif packages and (links := [each for each in _links(name, folder, root) if each.exists()]):
            target = links[0]
        else:
            continue
        target = _main(target)
        stems = str(target), str(target).removesuffix(".js")  # TypeScript imports a.ts as a.js
        files = (Path(stem + ending) for stem in stems for ending in _ENDINGS)
        if path := own_path(next(filter(Path.is_file, files), target), root):
            yield path


def _links(name: str, folder: Path, root: Path) -> Iterator[Path]:
    """Where Node may find a package: installed, or around the file that imports it by its own name."""
    for parent in (folder, *folder.parents):
        if parent.is_relative_to(root):
            yield parent / "node_modules" / name
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                if json.loads((parent / "package.json").read_bytes())["name"] == name:
                    yield parent


def _main(target: Path) -> Path:
    """The file that a package's folder stands for. Any other path stands for itself."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        package = json.loads((target / "package.json").read_bytes())
        entry = package.get("exports") or package["main"]
        while isinstance(entry, dict):
            entry = entry[next((key for key in _CONDITIONS if key in entry), "default")]
        return target / str(entry)
    return target


def _origin(built: str, files: Collection[str]) -> tuple[str, str] | None:
    """The folder of the output and that of its source: `dist/` and `src/`, for `dist/a.js` and `src/a.ts`."""
    name = posixpath.basename(built).partition(".")[0]
    namesakes = [path for path in files if posixpath.basename(path).partition(".")[0] == name]
    for package in Path(built).parents[1:]:
        prefix = "" if package == Path() else f"{package}/"
        output = prefix + built.removeprefix(prefix).partition("/")[0] + "/"
        for path in sorted(namesakes, key=len):
            if path.startswith(prefix) and language_of(path) and not is_test(path):
                folder, slash, _ = path.removeprefix(prefix).partition("/")  # or the file, if it has none
                return output, prefix + folder + slash
        if f"{prefix}package.json" in files:
            break
    return None
