"""Where git stands in a working tree."""

import attrs


@attrs.frozen(kw_only=True)
class Head:
    """Where a repository's HEAD stands."""

    branch: str | None = None  # None if HEAD is detached
    commit: str | None = None  # None before the first
    operation: str | None = None  # one that is unfinished, to begin a sentence: "A rebase"
