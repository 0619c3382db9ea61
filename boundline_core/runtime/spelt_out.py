"""Withholding the lines that a model's commands spelt out and put into ignored files, as `echo` does."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from boundline_core.checkout.surroundings import MOST_IGNORED_BYTES
from boundline_core.journal.events.effects import ProcessStarted
from boundline_core.journal.journal import Journal


def withhold_spelt_out(journal: Journal, root: Path, written: Iterable[str]) -> None:
    """Keep out of the workspace the lines of these ignored files that are in the journal's commands.

    The rest of such a file is no source: it may be a log, which shares its words with half the journal.
    """
    started = journal.of(ProcessStarted)
    commands = "\n".join(each.command for each in started if each.on_resume == "ask")
    for path in written if commands else ():
        file, lines = root / path, []
        with contextlib.suppress(OSError):
            if file.is_file() and file.stat().st_size <= MOST_IGNORED_BYTES:
                lines = file.read_text("utf-8", "replace").splitlines()
        if spelt_out := [line for line in lines if line.strip() and line.strip() in commands]:
            journal.add_source("\n".join(spelt_out).encode())
