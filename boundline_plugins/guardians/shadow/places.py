"""Where the words of a command may point."""

import glob
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from boundline_plugins._shared.source.shell import Word

MOST_MATCHES = 2000
_READ_OTHERWISE = re.compile(r"\[[\^\[]|(^|/)\.[*?\[]")  # patterns on which bash and `glob` differ


@attrs.define
class Places:
    root: Path
    folders: list[Path]  # that the shell may be in, the likeliest last

    def enter(self, name: str, *, surely: bool) -> None:
        entered = [place for folder in self.folders if (place := _resolved(folder, name)).is_dir()]
        self.folders = entered if surely and entered else list(dict.fromkeys(self.folders + entered))[-20:]

    def expand(self, word: Word) -> list[str] | None:
        """What the program is given for it. None if that cannot be known."""
        if word.value is None:
            return None
        if not word.is_pattern:
            return [word.value]
        if _READ_OTHERWISE.search(word.value):
            return None
        found = (name for folder in self.folders for name in glob.iglob(word.value, root_dir=folder))  # noqa: PTH207
        matches = list(itertools.islice(found, MOST_MATCHES))
        return None if len(matches) == MOST_MATCHES else matches or [word.value]

    def paths(self, argument: str) -> Iterator[str]:
        """Each path that it, or the option's value in it, may name. Those outside are absolute."""
        names = {argument, argument.partition("=")[2], *argument.split(":")}
        if option := re.fullmatch(r"-([a-zA-Z]+)(.*)", argument):
            names |= {argument[n:] for n in range(2, min(option.end(1), 10) + 1)}
        for name, folder in itertools.product(sorted(filter(None, names)), self.folders):
            place = _resolved(folder, name)
            yield place.relative_to(self.root).as_posix() if place.is_relative_to(self.root) else str(place)

    def within(self, path: str) -> Iterator[str]:
        for folder, inner, names in os.walk(self.root / path):
            inner[:] = [name for name in inner if name != ".git"]
            yield from (Path(folder, name).relative_to(self.root).as_posix() for name in names)


def _resolved(folder: Path, name: str) -> Path:
    return Path(os.path.realpath(folder / name.replace("\0", "")[:4000]))
