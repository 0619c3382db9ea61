"""What a private checkout needs to know of a project's environment."""

from collections.abc import Callable, Mapping
from pathlib import Path

import attrs


@attrs.frozen(kw_only=True)
class EnvironmentFolder:
    """A folder of installed packages or of build output. A checkout gets a copy of its own."""

    path: Path  # absolute. It may lie outside the project, and need not exist yet
    aliases: tuple[Path, ...] = ()  # other absolute paths that lead to it, through links
    linked_at: Path | None = None  # a place in the project where the checkout gets a link to the copy
    #: Given a path inside the folder, whether that file may name the old place, which is then replaced.
    relocates: Callable[[str], bool] = lambda path: False
    #: Given the content of such a file and the path of its copy, makes any other change that it needs.
    adapt: Callable[[bytes, Path], bytes] = lambda content, copy: content
    #: A build folder whose tool notices changed source. It is copied once, as older than any source, so
    #: that what has the user's paths compiled into it is built again. Then it is kept between sessions.
    is_cache: bool = False
    #: For commands in the checkout. Paths are given as the user's, and become the checkout's.
    variables: Mapping[str, str] = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class PackageChange:
    """A package that a manifest or a lock file declares otherwise than it did."""

    path: str  # of that file
    name: str
    old: str | None  # a version or a range, which may be empty. None if it was not declared
    new: str | None

    def __str__(self) -> str:
        if self.old is None:
            return " ".join(filter(None, [self.name, self.new, "added"]))
        if self.new is None:
            return " ".join(filter(None, [self.name, self.old, "removed"]))
        return f"{self.name} {self.old or 'any version'} to {self.new or 'any version'}"


@attrs.frozen(kw_only=True)
class Install:
    """How one project gets the packages that it declares."""

    folder: Path  # where the commands run
    advice: str  # the command with which the user updates their own environment
    command: str = ""  # the one for a checkout; none if the build tool fetches what it needs
    target: Path | None = None  # the folder that it writes, which must be the checkout's own
    variables: Mapping[str, str | None] = attrs.Factory(dict)  # None unsets one
