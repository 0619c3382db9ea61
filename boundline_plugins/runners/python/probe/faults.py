"""Making a value wrong. It keeps its type, sign and length, so that a test of only those does not notice."""

from __future__ import annotations

import contextlib
import copy
import enum
import itertools
import numbers
import pathlib
import types
from typing import Any

_DEPTH = 4
_TEXT = "wrong"
_FAR = itertools.cycle((971, 97, 499))  # unlike each other, or numbers would keep their order
_ITERATORS = (types.GeneratorType, map, filter, zip, itertools.chain)
_CONSTANT = {"skip": False, "empty": (), "none": None, "no-context": contextlib.nullcontext()}


class _Opaque(Exception):
    """There is no telling what another value of this type would be."""


def apply(fault: str, value: Any) -> tuple[Any, bool]:
    """Return the wrong value, and whether a test can fairly be expected to notice it."""
    if fault == "negate":
        return not value, True
    if fault in _CONSTANT:
        return _CONSTANT[fault], True
    if value is None or value is NotImplemented:
        return _TEXT, False
    try:
        return _other(value, fault == "far", _DEPTH), True
    except Exception:  # it is opaque, or its class has refused
        return None, True


def _other(value: Any, is_far: bool, depth: int) -> Any:
    kind = type(value)
    if kind is bool:
        return not value
    if isinstance(value, enum.Enum):
        return [member for member in kind if member is not value][-is_far]
    if isinstance(value, numbers.Number):
        return _other_number(value, is_far)
    if kind in (str, bytes, bytearray):
        text = _TEXT if kind is str else kind(_TEXT.encode())
        return text if is_far else value + text[:1]
    if isinstance(value, pathlib.PurePath):
        return value.with_name(_other(value.name, is_far, depth))
    if kind.__module__ == "datetime":
        from datetime import timedelta

        return value + timedelta(days=400 if is_far else 1)
    if not depth:
        raise _Opaque
    return _other_container(value, is_far, depth - 1)


def _other_number(value: Any, is_far: bool) -> Any:
    sign = -1 if value < 0 else 1
    other = type(value)(value * 3 + sign * next(_FAR) if is_far else value + sign)
    return -value if other == value else other  # as for infinity


def _other_container(value: Any, is_far: bool, depth: int) -> Any:
    kind = type(value)
    if kind in (list, tuple, set, frozenset):
        return kind(_other_items(list(value), is_far, depth))
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return kind._make(_other_fields(list(value), is_far, depth))
    if isinstance(value, _ITERATORS):
        return (apply("far" if is_far else "near", item)[0] for item in value)
    if isinstance(value, dict) and kind.__module__ in ("builtins", "collections"):
        other = value.copy()
        other.update(zip(value or [_TEXT], _other_fields(list(value.values()) or [0], is_far, depth)))  # noqa: B905
        return other
    names = [*getattr(kind, "__dataclass_fields__", ())]
    names += [field.name for field in getattr(kind, "__attrs_attrs__", ())]
    fields = _other_fields([getattr(value, name) for name in names], is_far, depth)
    other = copy.copy(value)
    for name, field in zip(names, fields):  # noqa: B905
        object.__setattr__(other, name, field)
    return other


def _other_items(items: list[Any], is_far: bool, depth: int) -> list[Any]:
    try:
        return _other_fields(items, is_far, depth)
    except _Opaque:
        if not items:
            return [_TEXT]
        return [] if is_far else items[:-1]


def _other_fields(fields: list[Any], is_far: bool, depth: int) -> list[Any]:
    """Return the fields with all that can be made wrong made so."""
    others, is_varied = [], False
    for field in fields:
        try:
            others.append(_other(field, is_far, depth))
            is_varied = True
        except _Opaque:
            others.append(field)
    if not is_varied:
        raise _Opaque
    return others
