"""A symbol's definitions, callers, callees and tests. Calls are matched by name, and not by type."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from tree_sitter import Node

from boundline_core.api import Match, Related
from boundline_plugins.services.index.filters import Role, role_of
from boundline_plugins.services.index.languages import called, text_of
from boundline_plugins.services.index.sources import Source
from boundline_plugins.services.index.tables import Database, among
from boundline_plugins.services.index.terms import hashed, terms

MOST_DEFINITIONS = 50
MOST_FILES = 300  # that are read for callers, and as many for tests
_NAME = re.compile(r"(?:\B#)?[\w$]+")  # `a.#b` is private, but `A#b` is `A.b`


class Relations:
    def __init__(self, database: Database, root: Path, paths: Mapping[int, str]) -> None:
        self._database, self._root, self._paths = database, root, paths
        self._numbers = {path: file for file, path in paths.items()}
        self._sources: dict[str, Source] = {}

    def of(self, symbol: str) -> Related:
        """A name, perhaps after its class, module or file: `total`, `Cart.total`, `cart.py::total`."""
        *owners, name = _NAME.findall(symbol[-1000:]) or [""]
        if not name:
            return Related()
        definitions = self._definitions(name, owners)
        # Of what is not defined here, such as `time.sleep`, only the uses that are spelt so.
        owner = rf"{re.escape(owners[-1])}(?:\.|::)" if owners and not definitions else ""
        spelling = re.compile(rf"(?<![\w$]){owner}({re.escape(name)})(?![\w$])".encode())
        homes = {each.path for each in definitions}
        near = homes | self._neighbours(homes, "imports")
        users = sorted(self._mentioning(name), key=lambda path: (path not in near, role_of(path), path))
        tests = [path for path in users if role_of(path) is Role.TEST][:MOST_FILES]
        others = [path for path in users if role_of(path) is not Role.TEST][:MOST_FILES]
        folders = set(map(posixpath.dirname, homes))
        near |= {path for path in users if not homes or posixpath.dirname(path) in folders}
        uses = [use for path in (*others, *tests) for use in self._uses(path, spelling, path in near)]
        uses.sort(key=lambda use: not use[0].why.startswith("calls"))
        return Related(
            definitions=tuple(definitions),
            callers=tuple(match for match, is_test in uses if not is_test),
            callees=tuple(self._callees(definitions)),
            tests=tuple(match for match, is_test in uses if is_test),
        )

    def _definitions(self, name: str, owners: list[str]) -> list[Match]:
        defined, wanted = self._defining([name])[name], set(owners)
        binding = re.compile(rb"(?<![\w$])%b\s*=(?!=)" % re.escape(".".join([*owners, name]).encode()))
        fitting = [(path, symbol) for path, symbol in defined if wanted <= {*symbol.split(".")}]
        if not fitting:  # an owner may be a module or a folder
            fitting = [each for each in defined if wanted <= {*_NAME.findall(" ".join(each))}]
        if not fitting:  # as in `res.send = function`, where `res` is no class
            fitting = [each for each in defined[:MOST_FILES] if binding.search(self._source(each[0]).content)]
        matches = []
        for path, symbol in fitting[:MOST_DEFINITIONS]:
            matches += self._spans(path, symbol, f"defines {name}")
        return matches

    def _defining(self, names: list[str]) -> dict[str, list[tuple[str, str]]]:
        """By name, the path and the symbol of each definition. The source's come first."""
        query = f"SELECT DISTINCT file, symbol FROM chunks WHERE name IN {among(map(hashed, names))}"
        rows = [(self._paths[file], symbol) for file, symbol in self._database.execute(query).fetchall()]
        found = defaultdict(list)
        for path, symbol in sorted(rows, key=lambda row: (role_of(row[0]), row)):
            found[symbol.rpartition(".")[2]].append((path, symbol))
        return found

    def _spans(self, path: str, symbol: str, why: str) -> list[Match]:
        spans = (span for span in self._source(path).spans if span.symbol == symbol)
        return [Match(path=path, start=span.start, end=span.end, symbol=symbol, why=why) for span in spans]

    def _mentioning(self, name: str) -> list[str]:
        query = f"SELECT file FROM chunks WHERE list_contains(calls, {hashed(name)})"
        if own := list(terms(name)):  # a word such as `is` is no term
            whole = abs(own[-1])
            query += f" UNION SELECT file FROM postings JOIN chunks USING (chunk) WHERE term = {whole}"
        return list({self._paths[file] for (file,) in self._database.execute(query).fetchall()})

    def _neighbours(self, paths: set[str], how: str) -> set[str]:
        seeds = among(self._numbers[path] for path in paths)
        query = f"SELECT file FROM imports WHERE seed IN {seeds} AND how = '{how}'"
        return {self._paths[file] for (file,) in self._database.execute(query).fetchall()}

    def _uses(self, path: str, spelling: re.Pattern[bytes], is_near: bool) -> Iterator[tuple[Match, bool]]:
        """The first in each symbol, and whether that is a test.

        In a test or near the definition, a mention such as `map(total)` or `total.bind(this)` counts too.
        """
        source = self._source(path)
        seen, in_tests = set(), role_of(source.path) is Role.TEST
        for mention in spelling.finditer(source.content):
            name = mention[1].decode()
            node = source.tree and source.tree.descendant_for_byte_range(*mention.span(1))
            if not (node and node.type.endswith("identifier")):
                continue
            line, is_call = node.start_point.row + 1, _is_called(node)
            span = source.around(line)
            is_test = in_tests or span.symbol.startswith("tests.")  # as in Rust
            is_use = (
                (is_test or is_near)
                and span.symbol.rpartition(".")[2] != name
                and (span.symbol or span.heading)
            )
            if (is_call or is_use) and (span.symbol, span.heading) not in seen:
                seen.add((span.symbol, span.heading))
                why = f"{'calls' if is_call else 'uses'} {name}"
                match = Match(path=source.path, start=line, end=line, symbol=source.label(span), why=why)
                yield match, is_test

    def _callees(self, definitions: list[Match]) -> Iterator[Match]:
        """Yield the definitions of the names that these call."""
        seen = {(each.path, each.symbol) for each in definitions}
        for caller in definitions:
            names = _names_called(self._source(caller.path), caller)
            defined, imported = self._defining(names), self._neighbours({caller.path}, "imported by")
            for name in names:
                for callee in _likeliest(name, defined[name], caller, imported)[:3]:
                    if callee not in seen:
                        seen.add(callee)
                        yield from self._spans(*callee, f"called by {caller.symbol}")[:1]

    def _source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(self._root, path)
        return self._sources[path]


def _likeliest(
    name: str, defined: list[tuple[str, str]], caller: Match, imported: set[str]
) -> list[tuple[str, str]]:
    """Choose among a name's definitions: in the caller's class, its file, its imports, or the only one."""
    owner = caller.symbol.rpartition(".")[0]
    in_file = [(path, symbol) for path, symbol in defined if path == caller.path]
    in_class = [(path, symbol) for path, symbol in in_file if symbol == f"{owner}.{name}"]
    in_imports = [(path, symbol) for path, symbol in defined if path in imported]
    in_source = [(path, symbol) for path, symbol in defined if role_of(path) is Role.SOURCE]
    return in_class or in_file or in_imports or (in_source if len(in_source) == 1 else [])


def _is_called(name: Node) -> bool:
    node: Node | None = name
    for _ in range(5):  # the call is a few nodes up, as in `a.b<T>()`
        if node and called(node) == name:
            return True
        node = node and node.parent
    return False


def _names_called(source: Source, definition: Match) -> list[str]:
    names, pending = [], [source.tree] if source.tree else []
    while pending:
        node = pending.pop()
        if node.start_point.row < definition.end and node.end_point.row >= definition.start - 1:
            if (name := called(node)) and definition.start <= name.start_point.row + 1 <= definition.end:
                names.append(text_of(name))
            pending += reversed(node.named_children)
    return list(dict.fromkeys(names))
