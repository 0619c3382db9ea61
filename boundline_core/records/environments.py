"""What a private checkout needs to know of a project's environment."""

from collections.abc import Callable, Mapping
from pathlib import Path

import attrs


@attrs.frozen(kw_only=True)
class EnvironmentFolder:
    """A folder of installed packages or of build output. A checkout gets a copy of its own."""

    path: Path  # absolute. It may lie outside the project
    #: Given a path inside the folder, whether that file may name the old place, which is then replaced.
    relocates: Callable[[str], bool] = lambda path: False
    #: A build folder whose tool notices changed source. It is copied once, and then kept between sessions.
    is_cache: bool = False
    #: For commands in the checkout. Paths are given as the user's, and become the checkout's.
    variables: Mapping[str, str] = attrs.Factory(dict)
