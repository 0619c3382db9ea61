"""The capabilities that add to the command line, and the base of all the others.

Every plugin's command needs these, so they are kept apart from the rest, which import many records.
"""

from typing import TYPE_CHECKING, Any, ClassVar

import attrs

if TYPE_CHECKING:
    import click


@attrs.frozen
class Capability:
    #: The hook is `boundline_<kind>` and the entry-point group is `boundline.<kind>`.
    kind: ClassVar[str]

    name: str
    #: An attrs class for the table `[options.<kind>.<name>]`; `services.options` is an instance of it.
    options: type | None = attrs.field(default=None, kw_only=True)

    @property
    def label(self) -> str:
        return f"{self.kind}.{self.name}"


@attrs.frozen(kw_only=True)
class Command(Capability):
    """A subcommand of `boundline`."""

    kind = "commands"

    command: "click.Command"


@attrs.frozen(kw_only=True)
class Flag(Capability):
    """An option for `plan` and `run`. The name `run.seed` gives `--seed`."""

    kind = "commands"

    setting: str  # the dotted key that it sets for the session
    help: str
    type: Any = str  # a click type
