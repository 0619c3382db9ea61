"""Asking a runner which changed statements the tests execute."""

import tempfile
from pathlib import Path

from invoking import invoke

from boundline_core.api import Check, Entry, FileChange, Invocation


def file_change(path, old, new):
    """None is no file on that side."""
    texts = {"0" * 64: old, "1" * 64: new}
    before, after = (None if text is None else Entry(digest, 0o100644) for digest, text in texts.items())
    return FileChange(path=path, before=before, after=after, read=lambda digest: texts[digest].encode())


def watching(*files):
    """An invocation that watches these changes, and never runs."""
    return Invocation(
        check=Check(command="true"),
        command="true",
        env={},
        root=Path(tempfile.gettempdir()),
        scratch=Path(tempfile.gettempdir()),
        watched=tuple(file for file in files if not file.is_deleted),
        edits=files,
    )


def measure(runners, project, command, *paths, pending=()):
    """The finished process, and the statements of these files as if they were new."""
    watched = tuple(file_change(path, None, project.read(path)) for path in paths)
    done, reports = invoke(runners, project, command, watched=watched, pending=tuple(pending))
    return done, [statement for report in reports.values() for statement in report.statements]


def lines_in(state, statements):
    return sorted({(each.path, each.line) for each in statements if each.state == state})


def marked(word, files):
    """The lines that end with this word as a comment."""
    places = []
    for path, text in files.items():
        places += [(path, n) for n, line in enumerate(text.split("\n"), 1) if line.endswith(f"// {word}")]
    return sorted(places)
