"""Turning the path that a worker named into the one that policy judges."""

import re
from pathlib import Path

from boundline_core.errors import EffectError
from boundline_core.layout import FOLDER

_DRIVE = re.compile(r"[A-Za-z]:/")
_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9]|conin\$|conout\$) *([.:].*)?", re.IGNORECASE)


def locate(root: Path, path: str, *, follow: bool = True, writing: bool = True) -> str:
    """The plain, relative form of `path`. Links are followed; the last one only if `follow`."""
    named = path.replace("\\", "/")
    if _DRIVE.match(named):
        raise EffectError(f"{path} is outside the workspace. Give a path relative to it.")
    try:
        file = root / named
        file = file.parent.resolve() / file.name if not follow and file.is_symlink() else file.resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise EffectError(f"{path!r} is not a usable path: {error}") from None
    if not file.is_relative_to(root):
        raise EffectError(f"{path} is outside the workspace.")
    relative = file.relative_to(root)
    if {FOLDER, ".git"} & {part.lower().rstrip(". ") for part in relative.parts}:
        raise EffectError(f"{path} belongs to git or Boundline, and is not for a worker.")
    if relative.as_posix().lower().partition("/")[0] == ".canon" and writing:
        raise EffectError(f"{path} belongs to Canon, and only Canon writes there.")
    for part in (relative, *relative.parents):
        if _DEVICE.fullmatch(part.name) and not (root / part).exists():
            raise EffectError(f"{part.name} is the name of a device on Windows. Choose another.")
    return relative.as_posix()
