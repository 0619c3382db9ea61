"""Asking on the terminal."""

import os
import sys
from collections.abc import Sequence

import click

from boundline_core.cli.findings import risk_lines
from boundline_core.cli.output import Line, echo
from boundline_core.records.findings import Answer, Finding, can_allow_always


def can_prompt() -> bool:
    """Not in CI, whose terminal nobody reads, nor as a background job, which reading would stop."""
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        return False
    try:
        return sys.stderr.isatty() and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def prompt(question: str, risks: Sequence[Finding]) -> Answer | None:
    """There is no default, so that a stray Enter decides nothing. Ctrl+D leaves the question waiting."""
    import termios

    echo("", Line(question, "yellow", bold=True), *risk_lines(question, risks))
    answers = {"o": Answer(True), "y": Answer(True), "n": Answer(False)}
    choices = "[y]es, [n]o"
    if can_allow_always(risks):
        answers["a"], choices = Answer(True, always=True), "[o]nce, [a]lways, [n]o"
        echo(f"Always means, for you in this workspace: {'; '.join(dict.fromkeys(r.always for r in risks))}")
    termios.tcflush(0, termios.TCIFLUSH)  # what was typed before the question is no answer to it
    words = {"once": "o", "yes": "y", "always": "a", "no": "n"}
    while (typed := _read(f"Approve? {choices}: ")) is not None:
        if answer := answers.get(words.get(typed.lower(), typed.lower())):
            asks_why = risks and not answer.approved
            return answer._replace(reason=_read("Why not, for the worker: ") or "") if asks_why else answer
        echo(f"Type one of these letters, or Ctrl+D to leave the question for later: {choices}.")
    return None


def _read(text: str) -> str | None:
    click.echo(text, nl=False, err=True)
    line = sys.stdin.buffer.readline().decode(errors="replace")
    return line.strip() if line else None
