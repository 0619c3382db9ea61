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
    #: A build folder whose tool notices changed source. It is copied once, as older than any source, so
    #: that what has the user's paths compiled into it is built again. Then it is kept between sessions.
    is_cache: bool = False
    #: For commands in the checkout. Paths are given as the user's, and become the checkout's.
    variables: Mapping[str, str] = attrs.Factory(dict)
