"""The front matter that limits a piece of guidance to some paths, or to one stage."""

import difflib
import re
from typing import NamedTuple

from boundline_plugins._shared.secrets.sensitive import listed
from boundline_plugins._shared.sessions.initial_files import Unreadable

STAGES = ("plan", "run")
MOST_PATTERNS = 1000
#: The singulars, and what Cursor and Copilot call the same thing.
_KEYS = dict.fromkeys(("paths", "path", "globs", "glob", "applyto"), "paths")
_KEYS |= dict.fromkeys(("stages", "stage"), "stages")
_OPENING = re.compile(r"\s*---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:[\w-]+[ \t]*[:=]|---[ \t]*(?:\n|$)))")
_CLOSING = re.compile(r"(?m)^---[ \t]*$")
_BARE_PATTERN = re.compile(r"(?m)^([ \t]*(?:-|[\w-]+:)[ \t]+)([*!][^'\n]*?)([ \t]+#.*)?$")
_BARE_LIST = re.compile(r"(?m)^([\w-]+:[ \t]+)\[(?=.*[*!])([^'\"\n]*)\][ \t]*$")
_TYPO = re.compile(r"[\u2018\u2019\u201c\u201d]| \*")
_OUTER_COMMA = re.compile(r",(?![^{]*\})")


class Scoped(NamedTuple):
    text: str
    paths: tuple[str, ...] = ()  # patterns as in `.gitignore`; none means every file
    stages: tuple[str, ...] = STAGES


def parse(document: str) -> Scoped:
    """Split a document into its text and its scope.

    A first line of `---` that no key follows is a rule in Markdown, and opens no front matter.
    """
    if re.match(r"\s*\+\+\+[ \t]*\n", document):
        raise Unreadable("its front matter is between lines of `+++`; write it as YAML, between `---`")
    if not (opening := _OPENING.match(document)):
        return Scoped(document.strip())
    if not (closing := _CLOSING.search(document, opening.end())):
        raise Unreadable("its front matter has no closing line of `---`")
    head = "\n" * opening[0].count("\n") + document[opening.end() : closing.start()]
    found: dict[str, list[str]] = {"paths": [], "stages": []}
    for key, value in _table(head).items():
        if known := _KEYS.get(key.lower()):
            found[known] += _names(key, value)
        elif meant := _misspelt(key.lower()):
            raise Unreadable(f"its front matter has the key `{key}`; write `{meant}`")
    stages = tuple(stage.lower() for stage in found["stages"])
    if unknown := [stage for stage in stages if stage not in STAGES]:
        raise Unreadable(f"its front matter names the stage `{unknown[0]}`; write `plan` or `run`")
    paths = tuple(each for pattern in found["paths"] for each in _expanded(pattern))
    if paths and all(each.startswith("!") for each in paths):
        paths = "*", *paths
    try:
        listed(paths)
    except (ValueError, re.error):
        raise Unreadable(f"its `paths` are not patterns as in .gitignore: {', '.join(paths)}") from None
    return Scoped(document[closing.end() :].strip(), paths, stages or STAGES)


def _misspelt(key: str) -> str | None:
    """Return the key that was probably meant. Others, such as `title` and `tags`, are for other programs."""
    if re.fullmatch(r"files?|include|scope|appl(?:y|ies)[_-]?to", key):
        return "paths"
    alike = [known for known in ("paths", "stages") if known[0] == key[:1]]
    return next(iter(difflib.get_close_matches(key, alike, cutoff=0.8)), None)


def _table(head: str) -> dict[str, object]:
    """Parse the YAML, with every value as text. An unquoted `*.py` is allowed, and is no alias."""
    import yaml

    quoted = _BARE_LIST.sub(r"\1'\2'", _BARE_PATTERN.sub(r"\1'\2'", head.expandtabs(2)))
    try:
        table = yaml.load(quoted, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        place = f" at line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise Unreadable(f'its front matter is not YAML{place}; write as in `paths: ["*.py"]`') from None
    if not isinstance(table, dict | None):
        raise Unreadable("its front matter is not lines of `key: value`, with a space after the colon")
    return table or {}


def _names(key: str, value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    texts = [each for each in values if isinstance(each, str)]
    if texts != values:
        raise Unreadable(f"`{key}` in its front matter must be text, or a list of texts")
    names = [name.strip() for each in texts for name in _OUTER_COMMA.split(each) if name.strip()]
    if any(_TYPO.search(name) for name in names):
        raise Unreadable(
            f'`{key}` in its front matter needs plain quotes and commas, as in `["*.py", "*.js"]`'
        )
    return names


def _expanded(pattern: str) -> list[str]:
    """Expand the braces in a pattern: `*.{ts,tsx}` is two."""
    patterns = [""]
    for number, part in enumerate(re.split(r"\{([^{}]*)\}", pattern)):
        choices = [each.strip() for each in part.split(",")] if number % 2 else [part]
        patterns = [head + choice for head in patterns for choice in choices]
        if len(patterns) > MOST_PATTERNS:
            raise Unreadable(f"the pattern `{pattern}` stands for over {MOST_PATTERNS:,} others")
    return patterns
