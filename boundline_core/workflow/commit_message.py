"""The default message of a commit: a clean title from the goal, which may be a pasted issue."""

import re
import textwrap

WIDTH = 72
_COMMENT = re.compile(r"<!--.*?-->|^```.*?^```", re.DOTALL | re.MULTILINE)
_TITLE_FIELD = re.compile(r"^title:\s*(.+)", re.IGNORECASE | re.MULTILINE)
_FIELD = re.compile(r"(state|author|labels|comments|assignees|projects|milestone|number):\s", re.IGNORECASE)
#: The headings of issue templates, which say nothing of the issue.
_HEADING = re.compile(
    r"(bug( report| description)?|issue|problem|summary|description|overview|context|background|goal|task"
    r"|feature request|describe the \w+|what happened|(expected|actual|current) behaviou?r|checklist)\W*",
    re.IGNORECASE,
)
_MARKUP = (
    (re.compile(r"^(>\s*|#+\s+|[-*+]\s+)+|\s+#+$"), ""),
    (re.compile(r"!?\[([^\]]*)\]\([^)]*\)"), r"\1"),
    (re.compile(r"\*\*(.+?)\*\*"), r"\1"),
    (
        re.compile(
            r"^(\[(bug|feature( request)?|issue|enhancement)\]:?|(bug|issue)( #?\d+)?:|#\d+:?)\s+",
            re.IGNORECASE,
        ),
        "",
    ),
    (re.compile(r"(\s+·)?\s+(Issue )?#\d+\s+·.*$"), ""),  # as a browser's tab has it
)


def commit_message(goal: str, verdict: str) -> str:
    title, body = title_of(goal), textwrap.fill(verdict, WIDTH, break_long_words=False)
    first, _, rest = goal.partition("\n")
    more = rest.strip() if title == first.removesuffix(".") else goal
    return "\n\n".join(filter(None, [title, more, body]))


def title_of(goal: str) -> str:
    """Return the first line that says something, as plain text. A long one ends with a sentence or a word."""
    text = _COMMENT.sub("", goal[:20_000])
    lines = [*_TITLE_FIELD.findall(text)[:1], *text.splitlines()]
    title = next(filter(_says_something, map(_plain, lines)), " ".join(goal.split()))
    if len(title) > WIDTH:
        title = re.split(r"(?<=\w\w[.?!])\s+(?=[A-Z])", title)[0]
    if len(title) > WIDTH:
        title = textwrap.wrap(title, WIDTH - 3, break_on_hyphens=False)[0].rstrip(",;:") + "..."
    return title if title.endswith("..") else title.removesuffix(".")


def _plain(line: str) -> str:
    line = " ".join(line[:1000].split())
    for pattern, replacement in _MARKUP:
        line = pattern.sub(replacement, line)
    return line


def _says_something(line: str) -> bool:
    is_form = (
        _HEADING.fullmatch(line) or _FIELD.match(f"{line} ") or re.match(r"\[[ xX]\]|https?://\S+$", line)
    )
    return bool(re.search(r"\w", line)) and not is_form
