"""When Go may give a package's result from its test cache.

Go does not watch what a test reads outside its module, or before it begins. So the shim lets it cache only
packages that can read nothing at all. The salt stands for the surroundings of their process, and keeps out
the results of `go test` as anybody else runs it.
"""

import datetime
import os
import re
import time
import zlib

from boundline_core.api import Invocation

_GO = r"""(\w+=[^\s;&|`$()<>]*\s+)*go\s+(test|vet|build)\b[^;&|`$()<>\n]*"""
_ONLY_GO = re.compile(rf"{_GO}(&&\s*{_GO})*")  # nothing else may have set a variable
_SHELLS_OWN = ("_", "OLDPWD", "PWD", "SHLVL")


def salt(invocation: Invocation) -> int | None:
    """Return a number that changes with the day, the check and the variables. None has every test run."""
    check = invocation.check
    if invocation.only or check.prepare or not _ONLY_GO.fullmatch(check.command):
        return None
    variables = sorted(item for item in os.environ.items() if item[0] not in _SHELLS_OWN)
    return zlib.crc32(ascii([datetime.date.today(), time.tzname, time.timezone, check, variables]).encode())
