"""Parsing a command line. Whatever is not understood is a problem, and never passes for harmless."""

import re
import shlex
from typing import TYPE_CHECKING, NamedTuple

import attrs

from boundline_plugins._shared.source import parsers

if TYPE_CHECKING:
    from tree_sitter import Node

MOST_CHARACTERS = 20_000
_GROUPS = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command"),
    *("redirected_statement", "if_statement", "elif_clause", "else_clause"),
    *("command_substitution", "process_substitution", "herestring_redirect"),
}
_PIECES = {"word", "number", "raw_string", "string", "string_content", "concatenation", "command_name"}
_INERT = {"comment", "file_descriptor", "simple_expansion", "variable_name", "special_variable_name"}
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_EXPANSION = re.compile(r"""`|\$[\w({\[@*#!?$'-]""")
#: Where bash and the parser differ.
_MISREAD = re.compile(r"[^\S \t\n]|[\0-\x08\x0e-\x1f\x7f]|\S\\\n|\n\\|(?<!\S)\\[ \t]")


class Word(NamedTuple):
    text: str
    value: str | None  # None if only the shell can know it
    is_pattern: bool = False


class Part(NamedTuple):
    """One program, with its arguments."""

    text: str
    words: tuple[Word, ...]
    assignments: tuple[str, ...] = ()
    follows_pipe: bool = False

    @property
    def values(self) -> list[str] | None:
        values = [word.value for word in self.words if word.value is not None]
        return values if len(values) == len(self.words) else None


@attrs.define
class CommandLine:
    parts: list[Part] = attrs.Factory(list)
    reads: list[Word] = attrs.Factory(list)
    writes: list[Word] = attrs.Factory(list)
    problems: list[str] = attrs.Factory(list)
    has_input: bool = False  # some part may be given input by other means than a plain pipe
    is_linear: bool = True  # it has no subshell or background job, so a `cd` at its start holds throughout

    @property
    def is_malformed(self) -> bool:
        return "cannot be parsed" in self.problems


def parse(command: str) -> CommandLine:
    if len(command) > MOST_CHARACTERS:
        return CommandLine(problems=[f"is longer than {MOST_CHARACTERS:,} characters"])
    line = CommandLine()
    root = parsers.parse("bash", command.encode(errors="replace"))
    if root.has_error or _MISREAD.search(command):
        line.problems.append("cannot be parsed")
    pending = [root]
    while pending:
        node = pending.pop()
        _take(node, line)
        pending += reversed(node.children)
    return line


def _take(node: "Node", line: CommandLine) -> None:
    kind, text = node.type, _text(node)
    if kind in ("&", "subshell") or (kind == "pipeline" and not line.parts):
        line.is_linear = False
    is_pipe = kind in ("|", "|&") and not (node.next_sibling and node.next_sibling.type == "command")
    line.has_input |= is_pipe or kind.startswith("<") or kind == ">("
    if not node.is_named or kind in _GROUPS or kind in _PIECES:
        if kind in ("word", "string_content") and _EXPANSION.search(re.sub(r"\\.", "", text)):
            line.problems.append("cannot be parsed")
    elif kind == "command":
        words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        assignments = (_text(child) for child in node.children if child.type == "variable_assignment")
        follows_pipe = bool(node.prev_sibling and node.prev_sibling.type in ("|", "|&"))
        line.parts.append(Part(text, tuple(map(_word, words)), tuple(assignments), follows_pipe))
    elif kind in ("test_command", "unary_expression", "test_operator"):
        if kind == "test_command" and not re.fullmatch(r"\[ (! )?-[defs] [\w./-]+ \]", text):
            line.problems.append("has a test that cannot be judged")
    elif kind == "file_redirect":
        _redirect(node, line)
    elif kind == "heredoc_redirect":
        start = next((_text(child) for child in node.children if child.type == "heredoc_start"), "")
        if node.children_by_field_name("argument") or not re.search(r"""['"]""", start):
            line.problems.append("has a here-document that the shell may expand")
    elif not _is_inert(node):
        line.problems.append(f"has shell syntax that cannot be judged ({kind.replace('_', ' ')})")


def _is_inert(node: "Node") -> bool:
    if node.type == "variable_assignment":
        return bool(node.parent and node.parent.type == "command")
    return node.type.startswith("heredoc_") or node.type in _INERT


def _redirect(node: "Node", line: CommandLine) -> None:
    operator = next(child.type for child in node.children if not child.is_named)
    targets = [_word(child) for child in node.children_by_field_name("destination")]
    if len(targets) > 1:
        line.problems.append("has arguments after a redirect")
    for target in targets[:1]:
        is_descriptor = operator in (">&", "<&") and re.fullmatch(r"\d+|-", target.text)
        if not is_descriptor and target.value not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
            (line.reads if operator == "<" else line.writes).append(target)


def _word(node: "Node") -> Word:
    text = _text(node)
    bare = _QUOTED.sub("x", text)
    live = _QUOTED.sub(lambda match: re.sub(r"\\.", "", match[0]) if match[0][0] == '"' else "x", text)
    if _EXPANSION.search(live) or re.search(r"[$()<>]|\{.*(,|\.\.).*\}|(^|[=:])~", bare):
        return Word(text, None)
    try:
        (value,) = shlex.split(text)
    except ValueError:
        return Word(text, None)
    return Word(text, value, bool(re.search(r"[*?\[]", bare)))


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")
