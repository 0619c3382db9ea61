"""What each of the guardians finds in one file."""

import re
from typing import NamedTuple


class Shortcut(NamedTuple):
    line: int
    message: str  # it holds no line number, so that moved code keeps it
    fix: str
    code: str = ""  # what it applies to, by which it is known in another place


class Test(NamedTuple):
    name: str
    line: int
    flaws: list[str]  # for each of its assertions: why it cannot fail, or nothing if it can


ALWAYS_TRUE = "asserts what is always true"
SWALLOWED = "catches its own assertion's failure"
UNREACHED = "never reaches its assertion"

MOST_HANDLER_NODES = 2000  # that are read, as handlers can nest
NARROW_IT = "Catch only the errors that you expect, or log this one."
#: The name of a call that tells someone of a failure, or passes it on.
REPORTING = re.compile(
    r"(?i)(?<![a-z])log|print|warn|err(or)?s?(f|$|_|\.)|exc(eption|_info|$)|traceback|debug|critical|fatal|panic|abort"
    r"|exit|fail|reject|raise|throw|report|echo|notify|alert|^(info|trace)$"
)
