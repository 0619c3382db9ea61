"""Records to and from JSON or TOML data. Nothing is coerced, and but for `restore` no key is dropped."""

import datetime
import functools
import json
import re
import tomllib
import types
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import attrs
import cattrs

from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.layout import too_new
from boundline_core.storage import read_authored

T = TypeVar("T")

_WORDS: dict[type, str] = {
    types.NoneType: "nothing",
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TYPOGRAPHY = re.compile("[\u2018\u2019\u201c\u201d\xa0]")  # as a word processor writes
_converter = cattrs.Converter(forbid_extra_keys=True, unstruct_collection_overrides={tuple: list})


def _origin(kind: Any) -> Any:
    return typing.get_origin(kind)


def _expect(value: Any, fits: bool, wanted: str) -> Any:
    if not fits:
        raise ValueError(f"expected {wanted}, found {value!r:.60}")
    return value


def _scalar(value: Any, kind: type) -> Any:
    return _expect(value, type(value) is kind or (kind is float and type(value) is int), _WORDS[kind])


def _choice(value: Any, kind: Any) -> Any:
    choices = typing.get_args(kind)
    return _expect(value, value in choices, " or ".join(map(repr, choices)))


def _day(value: Any, _: Any) -> Any:
    return datetime.date.fromisoformat(
        _expect(str(value), bool(_DAY.fullmatch(str(value))), "a date such as 2030-01-31")
    )


def _shaped(shape: type | types.UnionType, wanted: str, make: Any) -> Any:
    """A hook factory that checks a container's shape before cattrs looks inside it."""

    @functools.cache  # cattrs forgets all its hooks whenever it makes one for a mapping
    def factory(kind: Any) -> Any:
        hook = functools.cache(lambda: make(kind))  # it takes a millisecond, and most tables are left out

        def structure(value: Any, _: Any) -> Any:
            if isinstance(value, str) and (key := getattr(kind, "shorthand", None)):
                value = {key: value}
            return hook()(_expect(value, isinstance(value, shape), wanted), kind)

        return structure

    return factory


for _kind in _WORDS:
    _converter.register_structure_hook(_kind, _scalar)
_converter.register_structure_hook(datetime.date, _day)
_converter.register_unstructure_hook(datetime.date, datetime.date.isoformat)
_generate = functools.cache(_converter.gen_unstructure_attrs_fromdict)
_converter.register_unstructure_hook_factory(attrs.has, lambda kind: _generate(kind))
_converter.register_structure_hook_func(lambda kind: _origin(kind) is typing.Literal, _choice)
_converter.register_structure_hook_factory(
    attrs.has, _shaped(dict, "a table", _converter.gen_structure_attrs_fromdict)
)
_converter.register_structure_hook_factory(
    lambda kind: _origin(kind) in (dict, Mapping),
    _shaped(dict, "a table", _converter.gen_structure_mapping),
)
_converter.register_structure_hook_factory(
    lambda kind: _origin(kind) is list,
    _shaped(list, "a list", lambda kind: cattrs.cols.list_structure_factory(kind, _converter)),
)
_converter.register_structure_hook_factory(
    lambda kind: _origin(kind) is tuple and typing.get_args(kind)[-1] is ...,
    _shaped(
        list | tuple, "a list", lambda kind: cattrs.cols.homogenous_tuple_structure_factory(kind, _converter)
    ),
)


_lenient = cattrs.Converter(detailed_validation=False)
_lenient.register_structure_hook_func(lambda kind: _origin(kind) is typing.Literal, lambda value, _: value)
for _kind in _WORDS:
    _lenient.register_structure_hook(_kind, lambda value, _: value)
_lenient.register_structure_hook(datetime.date, _day)
_generate_lenient = functools.cache(_lenient.gen_structure_attrs_fromdict)
_lenient.register_structure_hook_factory(attrs.has, lambda kind: _generate_lenient(kind))


def dump(value: Any) -> Any:
    """A record as plain data."""
    return _converter.unstructure(value)


def load(data: Any, kind: type[T]) -> T:
    """Plain data that Boundline wrote, as a record."""
    return _converter.structure(data, kind)


def restore(data: Any, kind: type[T]) -> T:
    """As `load`, for a journal, which must open even with a plugin's ill-typed value or a newer key."""
    return _lenient.structure(data, kind)


def parse(data: Any, kind: type[T], *, origin: str, next_command: str, key: str = "") -> T:
    """Plain data that someone else wrote, as a record. The error names `origin` and each bad key.

    Text may stand for a record whose class names one of its fields in `shorthand`.
    """
    try:
        return load(data, kind)
    except (cattrs.BaseValidationError, ValueError) as error:
        problems = " ".join(_problems(error, key))
        raise BoundlineError(
            f"{origin}: {problems}", code="input_invalid", next_command=next_command
        ) from None


def problems(data: Any, kind: type, key: str) -> list[str]:
    """Return each sentence with which `parse` would refuse the data."""
    try:
        load(data, kind)
    except (cattrs.BaseValidationError, ValueError) as error:
        return list(_problems(error, key))
    return []


def read_table(path: Path, *, next_command: str) -> Any:
    """The data in a TOML file, or in a JSON file if its name says so."""
    text = read_authored(path, next_command=next_command)
    language, loads = ("JSON", json.loads) if path.suffix.lower() == ".json" else ("TOML", tomllib.loads)
    try:
        return loads(text)
    except (ValueError, RecursionError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else error
        hint = " It has curly quotes or a no-break space." if _TYPOGRAPHY.search(text) else ""
        message = f"{path} is not valid {language}: {problem}.{hint}"
        raise BoundlineError(message, code="input_invalid", next_command=next_command) from None


def read_versioned(path: Path, version: int, *, next_command: str) -> Any:
    """As `read_table`, less the key `version`, which may be left out."""
    table = read_table(path, next_command=next_command)
    if isinstance(table, dict):
        given = table.pop("version", version)
        if parse(given, int, origin=str(path), key="version", next_command=next_command) != version:
            raise too_new(path, given)
    return table


def _problems(error: BaseException, key: str) -> Iterator[str]:
    def inside(name: object) -> str:
        return f"{key}[{name + 1}]" if isinstance(name, int) else f"{key}.{name}".lstrip(".")

    if isinstance(error, cattrs.ClassValidationError | cattrs.IterableValidationError):
        placed, unplaced = error.group_exceptions()
        for cause, note in placed:
            yield from _problems(cause, inside(note.name if hasattr(note, "name") else note.index))
        for cause in unplaced:
            yield from _problems(cause, key)
    elif isinstance(error, cattrs.ForbiddenExtraKeysError):
        for name in sorted(error.extra_fields):
            yield f"unknown key {inside(name)!r}.{did_you_mean(name, attrs.fields_dict(error.cl))}"
    elif isinstance(error, KeyError):
        yield f"the key {key!r} is missing."
    else:
        yield f"{key}: {error.args[0]}.".removeprefix(": ")
