"""Which feature is meant. Spec Kit's own pointer is read, and never rewritten."""

import json
import os
from pathlib import Path

from boundline_plugins.adapters.speckit.answers import Stop

POINTER = ".specify/feature.json"
VARIABLE = "SPECIFY_FEATURE_DIRECTORY"


def chosen(root: Path, setting: str | None) -> str | None:
    """Return the folder that the variable or the field names, relative to the workspace."""
    if folder := os.environ.get(VARIABLE):
        if not (root / folder).is_dir():
            raise Stop(f"{VARIABLE} names {folder}, which is not a folder.")
        return _inside(root, folder)
    return named(root, setting) if setting else None


def pointed_at(root: Path) -> str | None:
    """Return the folder of Spec Kit's active feature."""
    try:
        folder = json.loads((root / POINTER).read_bytes())["feature_directory"].replace("\\", "/")
    except FileNotFoundError:
        return None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise Stop(f"{POINTER} names no feature_directory. Fix or remove it.") from None
    return _inside(root, folder) if folder and (root / folder).is_dir() else None  # it may outlast its folder


def named(root: Path, setting: str) -> str:
    """By its path, its name or its number."""
    name = setting.strip().rstrip("/").lower()
    found = [folder for folder in every(root) if _is_called(folder.lower(), name)]
    if len(found) == 1:
        return found[0]
    if not found and "/" in name and os.path.isdir(root / setting):  # noqa: PTH112 (it never raises)
        return _inside(root, setting)
    known = ", ".join(Path(folder).name for folder in (found or every(root))[-10:]) or "none"
    problem = "Several features fit" if found else "There is no feature"
    raise Stop(f"{problem} {setting!r}. In specs/: {known}.")


def _is_called(folder: str, name: str) -> bool:
    own = Path(folder).name
    number, _, words = own.partition("-")
    return name in (folder, own, words) or (name.isdecimal() and number.lstrip("0") == name.lstrip("0"))


def every(root: Path) -> list[str]:
    return sorted(f"specs/{folder.name}" for folder in root.glob("specs/[!.]*") if folder.is_dir())


def _inside(root: Path, folder: str) -> str:
    if not (place := (root / folder).resolve()).is_relative_to(root):
        raise Stop(f"The feature {folder} is outside the workspace.")
    return place.relative_to(root).as_posix()
