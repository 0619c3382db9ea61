"""What the deny lists forbid a command."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from boundline_core.api import Finding, Git
from boundline_plugins.guardians.shadow.places import Places

_OPERATORS_OWN = ("boundline approve", "boundline reject", "boundline * --trust", "boundline guardian waive")


def of_words(patterns: Sequence[str], words: Sequence[str], *, anywhere: bool = True) -> Iterator[Finding]:
    """Refuse a denied command, even behind `sudo`, `env` or `sh -c`, or with options between its words."""
    for pattern in (*patterns, *_OPERATORS_OWN):
        first, *rest = pattern.split() or [""]
        for start, word in enumerate(words if anywhere else words[:1]):
            if fnmatchcase(posixpath.basename(word), first) or word == first:
                later = iter(words[start + 1 :])
                if all(any(fnmatchcase(each, wanted) for each in later) for wanted in rest):
                    why = "among the `deny_commands`" if pattern in patterns else "for the operator alone"
                    yield Finding(
                        rule="denied-command", message=f"`{pattern}` is {why}.", fix="Go on without it."
                    )
                break


def rough_words(text: str) -> list[str]:
    """Split a line into words, including those inside quotes. It need not be one that can be parsed."""
    return re.findall(r"[^\s;&|()`$<>]+", re.sub(r"""["'\\]""", "", text))


def of_folders(
    is_denied: Callable[[str], bool], places: Places, words: Sequence[str], operands: Sequence[str]
) -> Iterator[Finding]:
    """Refuse a program that reads whatever is in the folders that it is given, if a denied file is."""
    paths = (path for word in operands for path in places.paths(word) if not posixpath.isabs(path))
    named = [path for path in paths if os.path.lexists(places.root / path)] or ["."]
    if words[0] == "git" and "--no-index" not in words and "--untracked" not in words:
        read = _shown_by_git(places.root, words, named)
    else:
        read = [path for folder in named for path in places.within(folder)]
    if any(map(is_denied, read)):
        message = f"This call of `{words[0]}` may show files that are among the `deny_paths`."
        yield Finding(
            rule="denied-path",
            message=message,
            fix="Name the files or folders to look in, or use the search tool.",
        )


def _shown_by_git(root: Path, words: Sequence[str], named: Sequence[str]) -> list[str]:
    """Return the tracked files under `named` or, for a plain `git diff`, only those that have changed."""
    operands = {word for word in words[2:] if not word.startswith("-")}
    is_plain_diff = words[1] == "diff" and operands <= {"HEAD", *named}
    listing = ("diff", "--name-only", "--relative", "HEAD") if is_plain_diff else ("ls-files",)
    output = Git(root).output(*listing, "-z", "--", *named) or b""
    return os.fsdecode(output).split("\0")[:-1]
