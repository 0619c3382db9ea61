"""Python functions as pieces of text: finding them, and putting a rewrite in one's place."""

import ast
import io
import re
import textwrap
from collections.abc import Iterator

import attrs

from boundline_core.api import EffectError
from boundline_plugins._shared.prompts.omissions import omission
from boundline_plugins._shared.source.parsers import parse_python

Definition = ast.FunctionDef | ast.AsyncFunctionDef


@attrs.frozen(kw_only=True)
class Function:
    path: str
    name: str
    owner: str  # its class, if any
    first: int  # the line of `def`
    last: int
    indent: str
    source: str  # dedented, with \n endings
    head: str  # the signature and docstring, which a rewrite keeps
    uses: tuple[str, ...]  # the names that it mentions

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}".lstrip(".") + f"() in {self.path}"

    def splice(self, text: str, rewrite: str) -> str:
        """The file's `text` with `rewrite` in this function's place, and every other byte as it was."""
        lines = _lines(text)
        old = "".join(lines[self.first - 1 : self.last])
        if _dedented(_lines(old.removeprefix("\ufeff")), self.indent) != self.source:
            raise EffectError(f"{self} has changed since it was read, or is not plain UTF-8.")
        new = textwrap.indent(rewrite, self.indent).replace("\n", "\r\n" if "\r\n" in old else "\n")
        if not old.endswith("\n"):
            new = new.rstrip("\r\n")
        bom = "\ufeff" if old.startswith("\ufeff") else ""
        return "".join([*lines[: self.first - 1], bom, new, *lines[self.last :]])


def functions_in(path: str, text: str) -> Iterator[Function]:
    """The module's functions and its classes' methods."""
    text = text.removeprefix("\ufeff")
    module, lines = parse_python(text), [line.rstrip("\r\n") + "\n" for line in _lines(text)]
    if module is None:
        return
    for node in module.body:
        owner, members = (node.name, node.body) if isinstance(node, ast.ClassDef) else ("", [node])
        for member in members:
            if isinstance(member, Definition):
                yield _function(path, owner, member, lines)


def rewrite_in(reply: str, function: Function) -> str | None:
    """The function as a reply has it, under its original head. Whatever else the reply holds is dropped."""
    reply = re.sub(r"(?s)<think>.*?(</think>|$)", "", reply).replace("\r\n", "\n")
    start = re.search(rf"^[ \t]*(async )?def {re.escape(function.name)}\(", reply, re.MULTILINE)
    if start is None:
        return None
    depth = len(start[0]) - len(start[0].lstrip())
    first, *rest = reply[start.start() :].split("\n")
    lines = [first]
    for line in rest:
        closes_signature = line.lstrip().startswith(")")
        if line.strip() and len(line) - len(line.lstrip()) <= depth and not closes_signature:
            break
        lines.append(line.rstrip())
    new = next(functions_in(function.path, textwrap.dedent("\n".join(lines))), None)
    if new is None:
        return None
    body = textwrap.dedent(new.source.removeprefix(new.head)).strip("\n")
    unit = re.search(r"^[ \t]+", function.source.removeprefix(function.head), re.MULTILINE)
    rewrite = function.head + textwrap.indent(body, unit[0] if unit else "    ") + "\n"
    is_whole = body and parse_python(rewrite) and not omission(function.source, "\n".join(lines))
    return rewrite if is_whole else None


def shape(source: str) -> str:
    """The same for two functions that differ only in layout and comments."""
    module = parse_python(source)
    return ast.dump(module) if module else source


def _function(path: str, owner: str, node: Definition, lines: list[str]) -> Function:
    indent, last = lines[node.lineno - 1][: node.col_offset], node.end_lineno or node.lineno
    own = [line.removeprefix(indent) for line in lines[node.lineno - 1 : last]]
    head_end = (node.body[0].end_lineno or 0) if ast.get_docstring(node) else node.body[0].lineno - 1
    while head_end > node.lineno and lines[head_end - 1].lstrip()[:1] in ("", "#"):
        head_end -= 1
    mentions = sorted(
        (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute)),
        key=lambda each: each.lineno,
    )
    return Function(
        path=path,
        name=node.name,
        owner=owner,
        first=node.lineno,
        last=last,
        indent=indent,
        source="".join(own),
        head="".join(own[: head_end - node.lineno + 1]),
        uses=tuple(dict.fromkeys(each.id if isinstance(each, ast.Name) else each.attr for each in mentions)),
    )


def _dedented(lines: list[str], indent: str) -> str:
    return "".join(line.rstrip("\r\n").removeprefix(indent) + "\n" for line in lines)


def _lines(text: str) -> list[str]:
    return list(io.StringIO(text, newline=""))
