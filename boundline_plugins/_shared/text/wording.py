"""Small pieces of sentences."""

from collections.abc import Collection, Sequence
from itertools import islice

import click

from boundline_core import api  # whose findings are loaded only if they are needed
from boundline_core.api import printable


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: Collection[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(islice(names, most)) + rest


def tail(output: str, lines: int = 30) -> str:
    return "\n".join(click.unstyle(output).strip().splitlines()[-lines:])[-4000:]


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def gist(text: str, most: int) -> str:
    """On one line, and cut to `most` characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 3]}..."


def capped(warnings: Sequence["api.Finding"], most: int = 10) -> list["api.Finding"]:
    """Return the first warnings, and one that counts the rest."""
    if len(warnings) <= most:
        return list(warnings)
    message = f"And {len(warnings) - most:,} more of the kind."
    rest = api.Finding(
        severity="warning", message=message, fix="Fix these to see them.", rule=warnings[most].rule
    )
    return [*warnings[:most], rest]
