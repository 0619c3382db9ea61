"""Yarn's Plug'n'Play, whose map names the archives in the user's cache by their paths from the project."""

import os
import re
from pathlib import Path

#: A package with peers has a virtual path, in which a number says how many folders to go up from `.yarn`.
_ARCHIVE = re.compile(rb'("packageLocation": ")(?:(\./\.yarn/__virtual__/[^/"]+)/(\d+)/)?([^"]+\.zip/)')


def lead_to_cache(project: Path, content: bytes, copy: Path) -> bytes:
    """Return the map with its paths to archives outside the project as they are from its `copy`."""

    def moved(match: re.Match[bytes]) -> bytes:
        key, virtual, depth, path = match.groups()
        start = Path(".yarn", *[".."] * int(depth)) if virtual else Path()
        archive = Path(os.path.normpath(project / start / os.fsdecode(path)))
        if archive.is_relative_to(project):
            return match[0]
        relative = os.fsencode(os.path.relpath(archive, copy.parent))
        if virtual:
            ups = relative.split(b"/").count(b"..")
            relative = b"%s/%d/%s" % (virtual, ups + 1, relative[len("../") * ups :])
        return key + relative + b"/"

    return _ARCHIVE.sub(moved, content)
