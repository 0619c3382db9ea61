"""Static and security guardians. Only what the change introduced counts against it."""

import functools

import attrs

from boundline_core.api import Guardian, hookimpl
from boundline_plugins.guardians.linters.guardian import applies, judge
from boundline_plugins.guardians.linters.node_tools import ESLINT, TSC
from boundline_plugins.guardians.linters.python_tools import BANDIT, MYPY, PYRIGHT, RUFF
from boundline_plugins.guardians.linters.syntax import check_syntax, has_known_language
from boundline_plugins.guardians.linters.tools import Tool


@attrs.frozen(kw_only=True)
class Options:
    timeout: float = attrs.field(default=600, validator=[attrs.validators.gt(0), attrs.validators.le(10**6)])


@hookimpl
def boundline_guardians() -> list[Guardian]:
    def guardian(name: str, *tools: Tool, slow: bool = True) -> Guardian:
        return Guardian(
            name,
            functools.partial(judge, name, tools),
            options=Options,
            slow=slow,
            applies=functools.partial(applies, name, tools),
        )

    return [
        Guardian("syntax", check_syntax, applies=has_known_language),
        guardian("ruff", RUFF, slow=False),
        guardian("eslint", ESLINT),
        guardian("types", MYPY, PYRIGHT, TSC),
        guardian("bandit", BANDIT),
    ]
