"""Changing files: exactly what was asked, or nothing."""

import posixpath
from collections.abc import Mapping
from typing import Any

from boundline_core.api import EffectError, Revision, Services
from boundline_plugins._shared.omissions import omission, placeholders
from boundline_plugins.tools.replacing import replace_once


def edit_file(arguments: Mapping[str, Any], services: Services) -> Revision:
    def edit(text: str | None) -> str:
        if text is None:
            raise EffectError(f"{arguments['path']} does not exist.")
        return _complete(text, replace_once(text, arguments["old"], arguments["new"]))

    return Revision(arguments["path"], edit)


def create_file(arguments: Mapping[str, Any], services: Services) -> Revision:
    path, content = arguments["path"], arguments["content"]

    def create(text: str | None) -> str:
        if text is not None:
            raise EffectError(f"{path} exists. Change it with edit_file.")
        if any(placeholders(content)):  # only then is it worth a look at the tree
            _complete(_former_text(path, services), content)
        return str(content)

    return Revision(path, create, "create")


def delete_file(arguments: Mapping[str, Any], services: Services) -> Revision:
    return Revision(arguments["path"], None, "delete")


def _former_text(path: str, services: Services) -> str:
    """What deleting a file and creating it again replaces, whether or not the deletion is applied yet."""
    name = posixpath.normpath(path.replace("\\", "/"))
    if name in services.files():
        return (services.root / name).read_text(errors="replace")
    deleted = (file.old for file in services.change().files if file.path == name)
    return (next(deleted, None) or b"").decode(errors="replace")


def _complete(old: str, new: str) -> str:
    if line := omission(old, new):
        raise EffectError(
            f"The line {line!r} seems to stand for text that was left out, and that text would be lost. "
            "Write it out, or replace only the part that changes."
        )
    return new
