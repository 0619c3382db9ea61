"""What each of the guardians finds in one file."""

from typing import NamedTuple


class Shortcut(NamedTuple):
    line: int
    message: str  # it holds no line number, so that moved code keeps it
    fix: str


class Test(NamedTuple):
    name: str
    line: int
    flaws: list[str]  # for each of its assertions: why it cannot fail, or nothing if it can


ALWAYS_TRUE = "asserts what is always true"
SWALLOWED = "catches its own assertion's failure"
UNREACHED = "never reaches its assertion"
