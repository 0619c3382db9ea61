"""A test, its assertions and its tables."""

import enum
import functools

import attrs

from boundline_plugins._shared.source.assertions.terms import NOTHING, Term, features


class Precision(enum.IntEnum):
    """How little an assertion lets through."""

    NONE = 0  # it compares a thing with itself
    LOOSE = 1  # any true value, any value but one, or any error
    PARTIAL = 2  # a part, a bound or a type
    NEAR = 3  # within a tolerance
    EXACT = 4


@attrs.frozen
class Claim:
    """What an assertion says of one value."""

    subject: Term
    relation: str  # `helper` for a call that asserts in a way that cannot be seen
    precision: Precision
    expected: Term = NOTHING
    slack: float | None = None  # among claims with one relation, more of it lets more through

    @property
    def key(self) -> tuple[int, str, int]:
        return self.subject.key, self.relation, self.expected.key


@attrs.frozen(eq=False)
class Assertion:
    line: int
    written: Claim
    claim: Claim  # with the values of its variables
    conditions: int  # how many things can keep it from running, or from failing the test
    helper: str = ""  # the one that the test calls, if the assertion lies in it

    @functools.cached_property
    def features(self) -> frozenset[str]:
        return features(self.claim.subject, self.claim.expected)


@attrs.define(eq=False)
class Function:
    """A test, or a helper that asserts. It has the assertions of the helpers that it calls."""

    path: str
    names: tuple[str, ...]  # its own, after those of the groups around it
    line: int
    code: Term
    is_test: bool
    first_line: int  # that of its decorators, or of the call that registers it
    assertions: list[Assertion] = attrs.Factory(list)
    tables: list[Term] = attrs.Factory(list)  # the lists of cases that it runs over
    unread_tables: int = 0  # those that are computed, or lie in another file

    @property
    def name(self) -> str:
        return self.names[-1]

    @property
    def last_line(self) -> int:
        return self.code.end_line or max(term.line for term in self.code.walk())

    @functools.cached_property
    def rows(self) -> list[Term]:
        return [row for table in self.tables for row in table.parts]

    @functools.cached_property
    def features(self) -> frozenset[str]:
        return features(*self.code.parts, *self.tables).union(*(each.features for each in self.assertions))

    @functools.cached_property
    def key(self) -> int:
        """The same for two functions that do the same, whatever their names."""
        claims = [(each.claim.key, each.conditions) for each in self.assertions]
        return hash((*(term.key for term in (*self.code.parts, *self.tables)), *claims))
