"""Taking secrets and this machine's paths out of what is meant for other people."""

import functools
import re
from pathlib import Path
from typing import Any

from boundline_core.api import ProjectPaths
from boundline_plugins._shared.secrets.patterns import masked

ELIDED = "…/"  # stands for the folders of a path outside the project

_START = r"(?:file://|(?<=\dm)|(?<=:///)|(?<=\.\.\.)|(?<=<)|(?<=\s-)|(?<![\w.~…/*)}\]<-])|(?<=\\[nt])|(?<=\s-[A-Za-z]))"
_REST = r"""(?:/[^\s"'`:;,|&<>()\[\]\\]*)?"""
_WINDOWS = re.compile(r"""(?<!\w)[A-Za-z]:\\+(?:[^\s"'`:\\]{2,255}+\\+)++""")
_USUAL_TOPS = ("home", "Users", "root", "tmp", "var", "private", "usr", "opt", "mnt")


class Scrubber:
    """A path in the project becomes relative, one at home begins with ~, and others keep their end.

    `/api/users` is no path, unless this machine has a folder `/api`.
    """

    def __init__(self, root: Path) -> None:
        self._shown = ProjectPaths(root).shown
        self._places = {str(Path.home()): "~", str(root): "."}
        tops = {*_USUAL_TOPS, *(top.name for top in Path("/").iterdir())} - {"dev"}
        starts = [*sorted(self._places.keys() - {"/"}, key=len, reverse=True), *(f"/{top}" for top in tops)]
        self._paths = re.compile(rf"{_START}({'|'.join(map(re.escape, starts))})(?![\w-]|\.\w)({_REST})")
        self.text = functools.cache(self._text)

    def data(self, value: Any) -> Any:
        """JSON data, with every text in it scrubbed."""
        if isinstance(value, dict):
            return {self.text(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def _text(self, text: str) -> str:
        return _WINDOWS.sub(ELIDED, self._paths.sub(self._shortened, masked(self._shown(text))))

    def _shortened(self, match: re.Match[str]) -> str:
        start, rest = match.groups()
        if start in self._places:
            return self._places[start] + rest
        return ELIDED + rest.rstrip("/").rpartition("/")[2] if rest.strip("/") else match[0]
