"""Changing files: exactly what was asked, or nothing."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from boundline_core.api import EffectError, Services


def edit_file(arguments: Mapping[str, Any], services: Services) -> str:
    path = arguments["path"]
    services.effects.edit(
        path, lambda text: replace_once(_existing(path, text), arguments["old"], arguments["new"])
    )
    return f"Edited {path}."


def create_file(arguments: Mapping[str, Any], services: Services) -> str:
    def create(text: str | None) -> str:
        if text is not None:
            raise EffectError(f"{arguments['path']} exists. Change it with edit_file.")
        return str(arguments["content"])

    services.effects.edit(arguments["path"], create, verb="create")
    return f"Created {arguments['path']}."


def delete_file(arguments: Mapping[str, Any], services: Services) -> str:
    def delete(text: str | None) -> None:
        _existing(arguments["path"], text)

    services.effects.edit(arguments["path"], delete, verb="delete")
    return f"Deleted {arguments['path']}."


def replace_once(text: str, old: str, new: str) -> str:
    """Line endings match either way, and new lines end as those around them do."""
    pattern = re.compile(r"\r?\n".join(map(re.escape, re.split(r"\r?\n", old))))
    match = pattern.search(text)
    if match is None:
        raise EffectError(f"The old text is not in the file.{_nearest(text, old)}")
    if again := pattern.search(text, match.start() + 1 + match[0].startswith("\r\n")):
        first, second = (text.count("\n", 0, each.start()) + 1 for each in (match, again))
        raise EffectError(
            f"The old text occurs more than once, at lines {first} and {second}. Give more of it."
        )
    ending = re.search(r"\r?\n", text[match.start() :]) or re.search(r"\r?\n", text)
    return text[: match.start()] + (re.sub(r"\r?\n", ending[0], new) if ending else new) + text[match.end() :]


def _existing(path: str, text: str | None) -> str:
    if text is None:
        raise EffectError(f"{path} does not exist.")
    return text


def _nearest(text: str, old: str) -> str:
    lines, wanted = text.split("\n"), old.strip().split("\n")
    stripped = [line.strip()[:200] for line in lines]
    close = difflib.get_close_matches(wanted[0].strip()[:200], stripped, n=1)
    if not close:
        return " Read the file again."
    start = stripped.index(close[0])
    return (
        f"\nThe nearest text, at line {start + 1}:\n"
        + "\n".join(lines[start : start + len(wanted) + 1])[:4000]
    )
