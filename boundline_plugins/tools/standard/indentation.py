"""Carrying a model's indentation over into a file's."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

_UNITS = (4, 2, 8, 3)
_Rule = Callable[[str], str | None]  # from a model's indent to the file's, if there is one


def reindented(
    new: Sequence[str], old: Sequence[str], found: Sequence[str], *, tabs: bool
) -> list[str] | None:
    """`new`, indented by the rule that turns `old` into `found`. None if no one rule does."""
    pairs = [(_indent(asked), _indent(line)) for asked, line in zip(old, found, strict=True) if line.strip()]
    same = {asked.rstrip("\n"): line.rstrip("\n") for asked, line in zip(old, found, strict=True)}
    for convert in _conversions([_indent(line) for line in (*old, *new) if line.strip()], tabs):
        rule = _shifted(convert, *pairs[0])
        if all(rule(asked) == actual for asked, actual in pairs):
            return _applied(rule, new, same)
    return None


def _applied(rule: _Rule, new: Sequence[str], same: Mapping[str, str]) -> list[str] | None:
    """A line that is the `same` as an old one keeps the form that the file gave it."""
    lines = []
    for line in new:
        body = line.rstrip("\n")
        if body in same or not body.strip():
            lines.append(same.get(body, "") + line[len(body) :])
        elif (indent := rule(_indent(line))) is None:
            return None
        else:
            lines.append(indent + line.lstrip(" \t"))
    return lines


def following_tabs(new: list[str], file: Sequence[str]) -> list[str]:
    """`new` without indentation by spaces, if the file has only tabs."""
    spaced = [len(line) - len(line.lstrip(" ")) for line in new if line.startswith("  ") and line.strip()]
    if not spaced or {"\t"} != {line[0] for line in file if line.startswith(("\t", "  ")) and line.strip()}:
        return new
    unit = next((" " * unit for unit in _UNITS if not any(width % unit for width in spaced)), "    ")
    return [_indent(line).replace(unit, "\t") + line.lstrip(" \t") for line in new]


def _conversions(indents: Sequence[str], tabs: bool) -> Iterator[Callable[[str], str]]:
    """The likeliest first: the smallest step in the model's own text is probably its unit."""
    widths = sorted({indent.count(" ") for indent in indents})
    steps = sorted({deep - shallow for shallow, deep in itertools.pairwise(widths)}.intersection(_UNITS))
    if tabs:
        yield from (_replacing(" " * unit, "\t") for unit in (*steps, *_UNITS))
    else:
        yield from (_replacing("\t", " " * unit) for unit in _UNITS)
        yield from (_replacing(" " * one, " " * other) for one, other in itertools.permutations(_UNITS, 2))


def _replacing(unit: str, other: str) -> Callable[[str], str]:
    return lambda indent: indent.replace(unit, other)


def _shifted(convert: Callable[[str], str], asked: str, actual: str) -> _Rule:
    """`convert`, and then the shift to either side that turns `asked` into `actual`."""
    asked = convert(asked)
    added = actual.removesuffix(asked) if actual.endswith(asked) else ""
    dropped = asked.removesuffix(actual) if not actual.endswith(asked) else ""

    def rule(indent: str) -> str | None:
        converted = convert(indent)
        return added + converted.removeprefix(dropped) if converted.startswith(dropped) else None

    return rule


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
