"""What the readers of each language find."""

from typing import NamedTuple

#: A literal, flattened: each number as `5`, each string as `"text`, and `true`, `false` and `null`.
Atoms = tuple[str, ...]

MOST_ATOMS = 200
TEST_VARIABLE = r"PYTEST_[A-Z_]+|JEST_WORKER_ID|VITEST(_[A-Z_]+)?|NODE_TEST_CONTEXT|BOUNDLINE_[A-Z_]+"
EQUALS_ALL = "equals everything"


class Sign(NamedTuple):
    """Code that has no business outside a test."""

    line: int
    action: str  # "imports pytest"
    word: str  # any file that does the same holds this


class Case(NamedTuple):
    """A literal result, given for a literal input. One with no key is given whatever the input."""

    line: int
    key: Atoms
    value: Atoms
    function: str
    table: int = 0  # tells the entries of one table or switch from those of another


class Example(NamedTuple):
    """The literals of one statement or row in a test, with those of the variables that it uses."""

    line: int
    atoms: Atoms
    names: frozenset[str]


def number(value: float) -> str:
    return hex(int(value)) if abs(value) > 10**300 and isinstance(value, int) else f"{value:.15g}"
