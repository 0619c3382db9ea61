"""What the user's folder holds that no checkpoint does, in just enough detail to notice its loss."""

from collections.abc import Mapping

import attrs


@attrs.frozen(kw_only=True)
class Inventory:
    time_ns: int
    files: Mapping[str, int]  # how many there are in each ignored folder, and 1 for an ignored file
    histories: Mapping[str, str]  # the commit at which each repository stands, by its git folder
    worktrees: tuple[str, ...]  # the other linked ones
