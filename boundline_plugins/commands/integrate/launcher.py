"""The command line that starts this Boundline for a host, which has not activated any environment."""

import importlib.metadata
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boundline_plugins.commands.integrate import variables
from boundline_plugins.commands.integrate.hosts import CODEX, Host

PROGRAM = "boundline"
_AS_MODULE = ["-P", "-m", "boundline_core"]


def launcher(root: Path, host: Host, *, portable: bool) -> list[str]:
    """The words that stand for `boundline`. They name a path of this machine only if nothing else works."""
    script = _own_script()
    if portable or (script and _is_on_plain_path(script)):
        return [PROGRAM]
    if script is None:
        return [sys.executable, *_AS_MODULE]
    if host.folder_variable and script.is_relative_to(root):
        return [f"{host.folder_variable}/{script.relative_to(root)}"]
    return [str(script)]


def server_entry(root: Path, host: Host, words: list[str]) -> dict[str, Any]:
    """A host with no variable for the folder starts the server there, so every clone gets its own."""
    folder = ["--workspace", host.folder_variable] if host.folder_variable else []
    entry = {"command": words[0], "args": [*words[1:], "mcp", *folder], **host.fields}
    if host is CODEX:
        entry["env_vars"] = variables.for_server(root)
    return entry


def is_ours(entry: Any) -> bool:
    """Whether `integrate` could have written this entry, on any machine. One that uses `uvx`, say, is not."""
    if not (isinstance(entry, Mapping) and isinstance(arguments := entry.get("args"), list)):
        return False
    is_script = Path(str(entry.get("command"))).name == PROGRAM
    return (is_script and arguments[:1] == ["mcp"]) or arguments[:4] == [*_AS_MODULE, "mcp"]


def _own_script() -> Path | None:
    candidates = [sys.argv[0]]
    for file in importlib.metadata.files("boundline") or ():
        if file.name == PROGRAM:
            candidates.append(str(file.locate()))
    for candidate in candidates:
        script = Path(os.path.normpath(candidate))
        if script.name == PROGRAM and shutil.which(script):
            return script.absolute()
    return None


def _is_on_plain_path(script: Path) -> bool:
    """As after `pipx install`. The folder of an activated environment does not count."""
    folders = [each for each in os.get_exec_path() if Path(each).is_absolute() and not _is_environment(each)]
    found = shutil.which(PROGRAM, path=os.pathsep.join(folders))
    return bool(found and script.samefile(found))


def _is_environment(folder: str) -> bool:
    return any(os.path.lexists(Path(folder).parent / mark) for mark in ("pyvenv.cfg", "conda-meta"))
