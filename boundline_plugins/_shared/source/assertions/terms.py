"""Code as a small tree that is the same for every language, without its layout and comments."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

DEEPEST = 60  # what lies deeper is left out, so that a term can be walked by recursion
_LARGEST_INLINED = 80

Kind = Literal[
    "name",
    "string",
    "constant",  # a number, `true`, `false` or `null`
    "member",  # the owner; `head` is the member's name
    "call",  # the callee, then the arguments
    "operator",
    "list",
    "pair",  # the value; `head` is its key or keyword
    "item",  # the value of which this is one of several results; `head` is its position
    "function",  # parameters, decorators, body
    "group",  # a class or a module: decorators, body
    "assign",  # targets, value
    "if",  # condition, then, else
    "loop",  # target, what it runs over, body
    "try",  # body, handlers, the rest
    "with",  # items, body
    "assert",
    "raise",
    "exit",  # `return`, `continue` or `break`
    "block",
    "other",
]


class Term:
    """Two terms with the same `key` are the same code."""

    __slots__ = ("end_line", "head", "key", "kind", "line", "parts", "size")

    def __init__(
        self, kind: Kind, head: str = "", parts: Iterable["Term"] = (), line: int = 0, end_line: int = 0
    ) -> None:
        self.kind, self.head, self.line = kind, head, line
        self.end_line = end_line  # of a function
        self.parts = tuple(parts)
        self.key: int = hash((kind, head, *(part.key for part in self.parts)))
        self.size: int = 1 + sum(part.size for part in self.parts)

    def walk(self) -> Iterator["Term"]:
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            pending += term.parts

    @property
    def name(self) -> str:
        """The `c` of `a.b.c` or `a.b.c()`."""
        if self.kind == "call":
            return self.parts[0].name
        return self.head if self.kind in ("name", "member") else ""

    @property
    def chain(self) -> list[str]:
        """The names in `a.b(x).c()`, from the left."""
        if self.kind == "call":
            return self.parts[0].chain
        return [*self.parts[0].chain, self.head] if self.kind == "member" else [self.name]

    @property
    def receiver(self) -> "Term | None":
        """The `a.b` of `a.b.c()`."""
        return self.parts[0].parts[0] if self.kind == "call" and self.parts[0].kind == "member" else None

    @property
    def arguments(self) -> list["Term"]:
        """Those of a call that have no keyword."""
        return [part for part in self.parts[1:] if part.kind != "pair"]

    def keyword(self, *names: str) -> "Term | None":
        return next(
            (part.parts[0] for part in self.parts if part.kind == "pair" and part.head in names), None
        )

    @property
    def number(self) -> float | None:
        if self.kind == "operator" and self.head == "-" and len(self.parts) == 1:
            number = self.parts[0].number
            return number and -number
        try:
            return float(self.head) if self.kind == "constant" else None
        except ValueError:
            return None


NOTHING = Term("block")
TRUE, FALSE, NULL = (Term("constant", word) for word in ("true", "false", "null"))


def features(*terms: Term) -> frozenset[str]:
    """Return the names and the values in some code. A value begins with `=`."""
    found = set()
    for term in terms:
        for each in term.walk():
            if each.kind in ("string", "constant"):
                found.add(f"={each.head}")
            elif each.kind in ("name", "member", "pair"):
                found.add(each.head)
    return frozenset(found - {"self", "this"})


def values(among: Iterable[str]) -> frozenset[str]:
    return frozenset(feature for feature in among if feature.startswith("="))


def inlined(term: Term, variables: Mapping[str, Term]) -> Term:
    """Put the value of each variable in its place, so that naming or renaming one changes nothing."""
    if term.kind == "name":
        value = variables.get(term.head, term)
        return value if value.size <= _LARGEST_INLINED and value.kind != "function" else term
    if not term.parts:
        return term
    return Term(term.kind, term.head, [inlined(part, variables) for part in term.parts], term.line)
