"""Changing files: exactly what was asked, or nothing."""

from collections.abc import Mapping
from typing import Any

from boundline_core.api import EffectError, Revision, Services
from boundline_plugins._shared.prompts.omissions import omission
from boundline_plugins.tools.standard.replacement import replace_all, replace_once


def edit_file(arguments: Mapping[str, Any], services: Services) -> Revision:
    def edit(text: str | None) -> str:
        if text is None:
            raise EffectError(f"{arguments['path']} does not exist.")
        return _complete(text, replace_once(text, arguments["old"], arguments["new"]))

    return Revision(arguments["path"], edit)


def create_file(arguments: Mapping[str, Any], services: Services) -> Revision:
    def create(former: str | None) -> str:
        content: str = arguments["content"]
        return _complete(former, replace_all(former, content)) if former else content

    return Revision(arguments["path"], create, "create")


def delete_file(arguments: Mapping[str, Any], services: Services) -> Revision:
    return Revision(arguments["path"], None, "delete")


def _complete(old: str, new: str) -> str:
    if line := omission(old, new):
        raise EffectError(
            f"The line {line!r} seems to stand for text that was left out, and that text would be lost. "
            "Write it out, or replace only the part that changes."
        )
    return new
