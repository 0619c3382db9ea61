"""What a step gets from the runner of GitHub Actions, and how it answers."""

import contextlib
import json
import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class ActionError(Exception):
    """The message gives the cause, and what to do."""


def event_name() -> str:
    return os.environ["GITHUB_EVENT_NAME"]


def event() -> Any:
    return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())


def new_folder() -> Path:
    """Make a folder outside the checkout, which the runner deletes after the job."""
    return Path(tempfile.mkdtemp(prefix="boundline-", dir=os.environ["RUNNER_TEMP"]))


def set_output(name: str, value: object) -> None:
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        print(f"{name}={value}", file=file)


def write_summary(markdown: str) -> None:
    Path(os.environ["GITHUB_STEP_SUMMARY"]).write_text(markdown, encoding="utf-8")


def annotate(level: str, message: str) -> None:
    escaped = re.sub("[%\r\n]", lambda match: f"%{ord(match[0]):02X}", message)
    print(f"::{level} title=Boundline::{escaped}", flush=True)


@contextlib.contextmanager
def commands_stopped() -> Iterator[None]:
    """Have the runner take what is printed meanwhile as text, even a line that looks like a command."""
    marker = secrets.token_hex(16)
    print(f"::stop-commands::{marker}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{marker}::", flush=True)
