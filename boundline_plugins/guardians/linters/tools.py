"""What there is to know about a linter, and what it says."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from boundline_core.api import Issue

#: What each of one folder's files says to a tool, by the file's name.
Settings = Mapping[str, Any]


class Tool(NamedTuple):
    name: str
    sources: tuple[str, ...]  # the endings of the files that it judges
    #: `file`: it judges each file alone. `layout`: each in the light of which others there are.
    #: `imports`: each with what it imports, through the environment too. `project`: all at once, likewise.
    reach: Literal["file", "layout", "imports", "project"]
    #: The files that configure it, each with its section there if it shares the file with others.
    settings: Mapping[str, str | None]
    #: The arguments of each command that it takes to judge a folder.
    calls: Callable[[Path, Settings], Iterable[Sequence[str]]]
    #: Reads a report, and raises `ValueError`, `LookupError` or `TypeError` unless it is whole.
    read: Callable[[str], Iterable[Issue]]
    install: str  # the command that installs it
    #: Arguments that shape the report and prevent stray files. A person who repeats it needs none.
    report_options: tuple[str, ...] = ()
    #: Arguments that point it at the project's Python, if there is one, which comes first on the PATH.
    python_options: tuple[str, ...] = ()
    variables: Callable[[Path], Mapping[str, str | None]] = lambda folder: {}  # for its environment
    related_files: str = "(?!)"  # a pattern for other files that its settings may draw on
    bundled: bool = False  # it comes with an extra of Boundline's, and needs no settings


class Crashed(Exception):
    """A run that tells nothing. The message is a clause, such as "ran for over 60 s"."""

    def __init__(self, clause: str, output: str = "") -> None:
        super().__init__(clause)
        self.output = output


class Unusable(Crashed):
    """The tool is missing, or declines the project as it stands."""
