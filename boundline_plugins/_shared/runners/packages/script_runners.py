"""Which package scripts a command of npm, pnpm, Yarn, Bun, Turborepo, Lerna or Nx runs, and where."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from boundline_plugins._shared.runners.packages.languages import JAVASCRIPT
from boundline_plugins._shared.runners.packages.model import Package, Packages
from boundline_plugins._shared.runners.packages.paths import folder_at, is_listed

_ORCHESTRATORS = ("turbo", "lerna", "nx")
PROGRAMS = ("npm", "yarn", "pnpm", "bun", "npm-run-all", "run-s", "run-p", *_ORCHESTRATORS)

_FOLDER_OPTIONS = ("-C", "--dir", "--prefix", "--cwd")
_FILTER_OPTIONS = ("-F", "--filter", "--workspace", "workspace", "--scope", "--include")
_EVERYWHERE = ("-r", "--recursive", "recursive", "-ws", "--ws", "--workspaces", "workspaces")


def chosen(
    program: str, arguments: Sequence[str], folder: str, packages: Packages | None
) -> tuple[list[str], list[str]]:
    """Return patterns for the scripts' names, and the folders in which they run. "." is the root."""
    here, names, filters = folder_at(folder, ""), list[str](), list[str]()
    is_everywhere = program in _ORCHESTRATORS
    words = (part for word in arguments for part in (word.split("=", 1) if word[:1] == "-" else [word]))
    for word in words:
        if word == "--":
            break
        if word in _FOLDER_OPTIONS:
            here = folder_at(here, next(words, ""))
        elif word in _FILTER_OPTIONS or (program, word) == ("npm", "-w"):
            filters.append(next(words, ""))
        elif word in _EVERYWHERE:
            is_everywhere = True
        elif word in PROGRAMS:  # that one is followed by itself
            break
        elif not word.startswith("-"):
            names.append("test" if word == "t" else word)
    if not (is_everywhere or filters):
        return names, [here.rstrip("/") or "."]
    if not packages:
        return names, []
    own = packages.owner(here, JAVASCRIPT)
    members = packages.members(packages.workspace_of(own) or own)
    return names, [each.folder.rstrip("/") for each in members if _passes(each, filters, here)]


def _passes(member: Package, filters: Sequence[str], folder: str) -> bool:
    wanted = [each for each in filters if not each.startswith("!")]
    if any(_names(each[1:], member, folder) for each in filters if each.startswith("!")):
        return False
    return not wanted or any(_names(each, member, folder) for each in wanted)


def _names(selector: str, member: Package, folder: str) -> bool:
    """Return whether a selector names a member, by its name with or without the scope, or by its folder."""
    pattern = re.sub(r"^\.\.\.\^?|\^?\.\.\.$|^\{|\}$", "", selector)
    name = member.manifest.name
    if fnmatchcase(name, pattern) or fnmatchcase(name.partition("/")[2], pattern):
        return True
    return is_listed(member.folder, [folder_at(folder, pattern)])
