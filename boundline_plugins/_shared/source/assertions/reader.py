"""Finding the tests of a file, and the helpers that assert."""

import re
from collections import ChainMap
from collections.abc import Iterator

import attrs

from boundline_plugins._shared.source.assertions import python_terms, syntax_terms
from boundline_plugins._shared.source.assertions.bodies import Body, Variables, bind
from boundline_plugins._shared.source.assertions.matchers import error_claim
from boundline_plugins._shared.source.assertions.records import Assertion, Claim, Function, Precision
from boundline_plugins._shared.source.assertions.terms import NOTHING, Term
from boundline_plugins._shared.source.files import Source

_JS_TEST = re.compile(r"[xf]?(it|test)|specify|\w+Test")
_JS_GROUPS = {"describe", "suite", "context", "xdescribe", "fdescribe"}
_RUST_TEST_MACRO = re.compile(r"test|case")
_RUST_TESTS = {"test", "rstest", "test_case"}


def terms_of(source: Source) -> Term:
    if source.language == "python":
        return python_terms.convert(source.tree)
    return syntax_terms.convert(source.syntax, source.syntax.root)


def functions_of(source: Source, *, is_test_file: bool) -> list[Function]:
    """In any other file, only Rust's inline tests and their helpers count."""
    scope = _Scope(source.path, source.language or "", ChainMap(), is_for_tests=is_test_file)
    return list(scope.members(terms_of(source)))


def is_rust_test(function: Term) -> bool:
    return any(attribute.name in _RUST_TESTS for attribute in function.parts[1].parts)


@attrs.frozen
class _Scope:
    path: str
    language: str
    variables: Variables
    is_for_tests: bool
    names: tuple[str, ...] = ()
    tables: tuple[Term, ...] = ()  # that every test in it runs over
    conditions: int = 0

    def members(self, body: Term) -> Iterator[Function]:
        statements = body.parts if body.kind in ("block", "other") else (body,)  # it may have no braces
        for term in statements:
            if term.kind == "function":
                self.variables[term.head] = term
        for term in statements:
            yield from self._find(term)

    def _find(self, term: Term) -> Iterator[Function]:
        if term.kind == "function":
            yield from self._declared(term, term.head)
        elif term.kind == "assign":
            bind(term, self.variables)
            if term.parts[1].kind == "function":
                yield from self._declared(term.parts[1], term.parts[0].name)
        elif term.kind == "group":
            inner = self._inner(*_parameter_tables(term.parts[0]), name=term.head)
            is_for_tests = self.is_for_tests or "test" in term.head
            yield from attrs.evolve(inner, is_for_tests=is_for_tests).members(term.parts[1])
        elif term.kind == "loop":
            yield from self._inner(term.parts[1]).members(term.parts[2])
        elif term.kind == "if":
            for branch in term.parts[1:]:
                yield from attrs.evolve(self, conditions=self.conditions + 1)._find(branch)
        elif term.kind == "call" and self.language == "js":
            yield from self._registered(term)
        elif self.language == "rust" and self.is_for_tests and _makes_a_test(term):
            code = Term("function", "", [NOTHING, NOTHING, term], term.line)
            test = self._inner(name=term.arguments[0].head)._read(code, is_test=True)
            claim = Claim(term, "helper", Precision.EXACT)
            test.assertions = [Assertion(term.line, claim, claim, self.conditions)]
            yield test
        else:
            for part in term.parts:
                yield from self._find(part)

    def _declared(self, code: Term, name: str) -> Iterator[Function]:
        if self.language == "rust":
            is_test = is_rust_test(code)
        elif self.language == "go":
            is_test = name.startswith("Test") and name != "TestMain"
        else:
            is_fixture = any(each.name == "fixture" for each in code.parts[1].parts)
            is_test = self.language == "python" and name.startswith("test") and not is_fixture
        if is_test or self.is_for_tests:
            function = self._inner(*_parameter_tables(code.parts[1]), name=name)._read(code, is_test)
            if is_test or function.assertions or any(each.name == "fixture" for each in code.parts[1].parts):
                yield function
            elif self.language == "js":  # it may declare tests
                yield from self._inner(name=name).members(code.parts[2])

    def _registered(self, call: Term) -> Iterator[Function]:
        """Read `it("...", () => {})`, and the `describe` or `forEach` around it."""
        callback = next((each for each in call.arguments if each.kind == "function"), None)
        if callback is None:
            return
        words = set(call.chain[:2])
        tables = call.parts[0].arguments[:1] if call.name in ("each", "for") else []
        first = call.arguments[0]
        title = first.head if first.kind == "string" else f"${{{first.name}}}"
        if call.name in ("forEach", "map") and call.receiver:
            yield from self._inner(call.receiver).members(callback.parts[2])
        elif words & _JS_GROUPS:
            yield from self._inner(*tables, name=title).members(callback.parts[2])
        elif any(map(_JS_TEST.fullmatch, words)) and first is not callback:
            yield self._inner(*tables, name=title)._read(callback, is_test=True, registered_by=call)
        else:
            yield from self.members(callback.parts[2])

    def _inner(self, *tables: Term, name: str | None = None) -> "_Scope":
        names = self.names if name is None else (*self.names, name)
        return attrs.evolve(
            self, variables=self.variables.new_child(), names=names, tables=self.tables + tables
        )

    def _read(self, code: Term, is_test: bool, registered_by: Term = NOTHING) -> Function:
        starts = [term.line for term in (code, registered_by, *code.parts[1].parts) if term.line]
        first_line = min(starts, default=1)
        function = Function(self.path, self.names, code.line, code, is_test, first_line)
        body = Body(function, self.language, self.variables, self.conditions)
        for table in self.tables:
            body.add_table(table)
        for attribute in code.parts[1].parts:
            if attribute.name == "should_panic":
                last = (NOTHING, *code.parts[2].parts)[-1]
                panic = error_claim(last, attribute.arguments[-1:])
                body.add(attribute.line, [panic])
        body.read(code)
        return function


def _makes_a_test(term: Term) -> bool:
    """Whether it is a use of a macro such as `test_sum!(name, 1, 2, 3)`."""
    if term.kind != "call" or not _RUST_TEST_MACRO.search(term.name):
        return False
    return len(term.arguments) > 1 and term.arguments[0].kind == "name"


def _parameter_tables(decorators: Term) -> list[Term]:
    tables, cases = [], []
    for call in decorators.parts:
        if call.kind != "call":
            continue
        if call.name in ("case", "test_case"):
            cases.append(Term("list", "", call.arguments, call.line))
        elif given := call.keyword("argvalues", "params"):
            tables.append(given)
        elif call.name in ("parametrize", "expand", "parameterized"):
            tables += call.arguments[1:2] or call.arguments[:1]
    return [*tables, Term("list", "", cases, cases[0].line)] if cases else tables
