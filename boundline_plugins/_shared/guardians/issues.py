"""Turning a tool's new issues into findings."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence

from boundline_core.api import Finding, Issue, Services
from boundline_plugins._shared.text.wording import count

MOST_NAMED = 50


def findings_of(
    new: Iterable[Issue], every: Sequence[Issue], tool: str, command: Callable[[str], str], services: Services
) -> Iterator[Finding]:
    """Yield a blocker for each of the first `new` issues, or a warning if it is minor, and one for the rest.

    `every` has the old issues too, and `command` gives the command line that shows those of a path.
    """
    issues = sorted(new, key=lambda each: (each.minor, each))
    text_of = _line_reader(services)
    for issue in issues[:MOST_NAMED]:
        rank = 0  # among the lines that read the same, as one waiver must not cover them all
        for other in every:
            if (other.path, other.rule) == (issue.path, issue.rule) and other.line < issue.line:
                rank += text_of(other) == text_of(issue)
        yield Finding(
            severity="warning" if issue.minor else "blocker",
            message=_sentence(f"{issue.rule}: {issue.message}"),
            path=issue.path or None,
            line=issue.line or None,
            rule=issue.rule,
            key=f"{hashlib.sha256(text_of(issue)).hexdigest()[:12]}.{rank}",
            fix=_sentence(issue.hint or f"Change the code so that {tool} accepts it"),
            command=command(issue.path),
        )
    if rest := issues[MOST_NAMED:]:
        yield Finding(
            severity="warning" if rest[0].minor else "blocker",
            message=f"{tool} has {count(len(rest), 'more new finding')}.",
            rule="more",
            fix="Fix those that are listed, and the next will be shown.",
            command=command(rest[0].path),
        )


def _line_reader(services: Services) -> Callable[[Issue], bytes]:
    @functools.cache
    def lines_of(path: str) -> list[bytes]:
        file = services.root / path
        return file.read_bytes().splitlines() if file.is_file() else []

    return lambda issue: b"".join(lines_of(issue.path)[issue.line - 1 : issue.line]).strip()


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."
