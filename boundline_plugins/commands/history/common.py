"""What these commands share."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any

import click

from boundline_core.api import Exit, Line, Output, can_prompt, echo, next_line

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def local_time(time: str | None) -> str:
    return f"{datetime.datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}" if time else ""


def declined(
    preview: Sequence[str | Line], question: str, data: Mapping[str, Any], again: str
) -> Output | None:
    """Show what would happen and ask. Without a terminal, nobody can say yes."""
    echo(*preview)
    if can_prompt() and click.confirm(question, err=True):
        return None
    again += " --yes"
    return Output({**data, "next_command": again}, ["Nothing was changed.", next_line(again)], Exit.WAITING)
