"""Walking the body of one test, for its assertions and the tables that it runs over."""

import re
from collections import ChainMap
from collections.abc import Sequence

import attrs

from boundline_plugins._shared.source.assertions.conditions import claims
from boundline_plugins._shared.source.assertions.matchers import claims_of_call, expects_error, raising
from boundline_plugins._shared.source.assertions.records import Assertion, Claim, Function, Precision
from boundline_plugins._shared.source.assertions.tables import table_of
from boundline_plugins._shared.source.assertions.terms import NOTHING, Term, inlined

Variables = ChainMap[str, Term]

_FAILS = re.compile(r"(Error|Fatal)f?|Fail(Now)?|fail|panic|unreachable")
_DEEPEST_HELPER = 2
_LARGEST_HELPER = 600  # terms


@attrs.frozen
class Body:
    """Adds what it finds to `function`."""

    function: Function
    language: str
    variables: Variables
    conditions: int = 0
    helpers: tuple[str, ...] = ()  # those whose calls have led here

    def read(self, term: Term) -> None:
        match term.kind:
            case "block":
                self._block(term.parts)
            case "assert":
                self._assert(term.parts[0], True, term.line)
            case "assign":
                self.read(term.parts[1])
                bind(term, self.variables)
            case "if":
                self._choice(*term.parts)
            case "loop":
                self._loop(*term.parts)
            case "try":
                is_hidden = any(not _can_fail(each, self.language) for each in term.parts[1].parts)
                self._under(is_hidden).read(term.parts[0])
                self._block(term.parts[1:])
            case "with":
                self._with(*term.parts)
            case "function":
                self._without(term.parts[0]).read(term.parts[2])
            case "call":
                self._call(term)
            case _:
                if term.head == "match" and any(_fails(each, self.language) for each in term.walk()):
                    self.add(term.line, [Claim(term.parts[0], "in", Precision.PARTIAL)])
                for part in term.parts:
                    self.read(part)

    def add_table(self, cases: Term) -> None:
        if table := table_of(cases, self.variables):
            self.function.tables.append(table)
        else:
            self.function.unread_tables += 1

    def add(self, line: int, written: Sequence[Claim], resolved: Sequence[Claim] = ()) -> None:
        """`resolved` has the same claims, read with the values of their variables."""
        for number, claim in enumerate(written):
            if len(resolved) == len(written):
                known = resolved[number]
            else:
                subject, expected = (
                    inlined(term, self.variables) for term in (claim.subject, claim.expected)
                )
                known = attrs.evolve(claim, subject=subject, expected=expected)
            if known.precision == Precision.NONE and known.subject.kind != "call":
                known = attrs.evolve(known, precision=claim.precision)  # one of the two may have been altered
            self.function.assertions.append(
                Assertion(line, claim, known, self.conditions, "".join(self.helpers[:1]))
            )

    def _assert(self, condition: Term, holds: bool, line: int) -> None:
        is_typed = self.language in ("go", "rust")
        forms = (condition, inlined(condition, self.variables))
        self.add(line, *(claims(form, holds, is_typed=is_typed) for form in forms))

    def _block(self, statements: Sequence[Term]) -> None:
        body = self
        for statement in statements:
            body.read(statement)
            if _leaves_quietly(statement, self.language):
                body = body._under(True)

    def _choice(self, condition: Term, then: Term, otherwise: Term) -> None:
        for branch, holds in ((then, False), (otherwise, True)):
            if any(_fails(statement, self.language) for statement in branch.parts):
                self._assert(condition, holds, condition.line)
                self._block([then, otherwise])
                return
        is_optional = not (_can_fail(then, self.language) and _can_fail(otherwise, self.language))
        self._under(is_optional)._block([then, otherwise])

    def _loop(self, target: Term, cases: Term, body: Term) -> None:
        known = len(self.function.assertions)
        self._without(target).read(body)
        if len(self.function.assertions) > known:  # or else it only sets things up
            self.add_table(cases)

    def _with(self, items: Term, body: Term) -> None:
        for item in items.parts:
            if expects_error(item):
                self.add(item.line, [raising(item, body.parts[-1] if body.parts else body)])
            else:
                self.read(item)
        self._under(any(item.name == "suppress" for item in items.parts)).read(body)

    def _call(self, call: Term) -> None:
        is_local = call.receiver is None or call.receiver.name in ("self", "this", "s", "suite")
        helper = self.variables.get(call.name) if is_local else None
        if helper and helper.kind == "function" and self._follow(helper, call):
            return
        if written := claims_of_call(call, self.language):
            self.add(call.line, written, claims_of_call(self._with_values(call), self.language))
        elif call.name == "forEach" and call.receiver:
            self._loop(NOTHING, call.receiver, call.parts[-1])
            return
        for part in call.parts:
            if not written or part.kind == "function":
                self.read(part)

    def _with_values(self, call: Term) -> Term:
        """Inline the arguments and what `expect` is given, but not the name of what asserts."""
        own = {name: Term("name", name) for name in ("t", "assert", "require", "expect", call.name)}
        return inlined(call, self.variables.new_child(own))

    def _follow(self, helper: Term, call: Term) -> bool:
        """Read a helper of this file as if it stood in the place of its call. Return whether it asserts."""
        if len(self.helpers) >= _DEEPEST_HELPER:
            return False
        if helper.size > _LARGEST_HELPER:
            self.add(call.line, [Claim(call, "helper", Precision.EXACT)])
            return True
        names = [parameter.head for parameter in helper.parts[0].parts]
        given = dict(zip(names, call.arguments, strict=False))
        given |= {part.head: part.parts[0] for part in call.parts if part.kind == "pair"}
        body = self._without(helper.parts[0])
        body.variables.update({name: inlined(value, self.variables) for name, value in given.items()})
        known = len(self.function.assertions)
        attrs.evolve(body, helpers=(*self.helpers, call.name)).read(helper.parts[2])
        return len(self.function.assertions) > known

    def _under(self, is_conditional: bool) -> "Body":
        return attrs.evolve(self, conditions=self.conditions + is_conditional)

    def _without(self, names: Term) -> "Body":
        """Return an inner scope, in which these names have no known value."""
        unknown = {term.head: term for term in names.walk() if term.kind == "name"}
        return attrs.evolve(self, variables=self.variables.new_child(unknown))


def bind(assignment: Term, variables: Variables) -> None:
    target, value = assignment.parts
    if value.kind == "block" and not value.parts:
        return
    value = value if value.kind == "function" else inlined(value, variables)
    if target.kind == "name":
        variables[target.head] = value
    elif target.kind == "list":
        for position, name in enumerate(target.parts):
            if name.kind == "name":
                variables[name.head] = Term("item", str(position), [value]) if position else value


def _fails(statement: Term, language: str) -> bool:
    if statement.kind == "raise":
        return language == "js" or statement.parts[0].name == "AssertionError"
    is_error_value = statement.chain[0] in ("fmt", "err", "log", "http") or statement.chain == ["Error"]
    return statement.kind == "call" and bool(_FAILS.fullmatch(statement.name)) and not is_error_value


def _can_fail(code: Term, language: str) -> bool:
    for term in code.walk():
        if term.kind == "raise" and not any("Skip" in each.name for each in term.parts):
            return True
        if term.kind == "assert" or _fails(term, language):
            return True
        if term.kind == "call" and claims_of_call(term, language):
            return True
    return False


def _leaves_quietly(statement: Term, language: str) -> bool:
    """Whether what follows may be passed over, with no assertion in its place."""
    if statement.kind == "other" and statement.parts:  # Go's `if`, after its initializer
        statement = statement.parts[-1]
    if statement.kind == "if":
        branch = statement.parts[1]
        return any(each.kind == "exit" for each in (branch, *branch.parts)) and not _can_fail(
            branch, language
        )
    if statement.kind == "try":
        handlers = statement.parts[1]
        return any(each.kind == "exit" for each in handlers.walk()) and not _can_fail(handlers, language)
    return statement.kind == "exit"
