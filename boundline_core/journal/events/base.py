"""What every event has, and how a class gives types to its `data`."""

import datetime
import inspect
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import attrs

from boundline_core.records.convert import dump, restore

CORE = "core"
EMPTY: Mapping[str, Any] = types.MappingProxyType({})
STORED_FIELDS = ("seq", "time", "source", "kind", "summary", "data")


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")


@attrs.frozen(kw_only=True)
class Event:
    """Something that happened. `source` is `core`, or a plugin such as `guardians.checks`."""

    seq: int
    time: str
    source: str
    kind: str
    summary: str
    data: Mapping[str, Any]
    in_trial: bool = False  # it is about another tree, which is only being tried

    def as_json(self) -> dict[str, Any]:
        """Return the fields that the journal stores."""
        return {name: getattr(self, name) for name in STORED_FIELDS}


class Signature(NamedTuple):
    """Which events a class describes. `variant` tells apart the classes that share a kind."""

    source: str | None = None
    kind: str | None = None
    variant: str | None = None


@attrs.define
class Field:
    """One key of `data`. It is parsed on first use, as most readers never look at most values."""

    key: str
    default: Any = attrs.NOTHING
    parse: Callable[[Any], Any] | None = None  # by default, the `type` says how
    name: str = ""  # of the attribute. The event's class fills this in, and the type
    type: Any = None

    def __get__(self, event: Event | None, owner: object) -> Any:
        if event is None:
            return self
        if self.key not in event.data and self.default is not attrs.NOTHING:
            return self.default
        stored = event.data[self.key]
        value = vars(event)[self.name] = self.parse(stored) if self.parse else restore(stored, self.type)
        return value


def stored_as(key: str, *, default: Any = attrs.NOTHING, parse: Callable[[Any], Any] | None = None) -> Any:
    """Declare a field of an event whose key in `data` is not its name, or that has a parser of its own."""
    return Field(key, default, parse)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(stored_as,))
class TypedEvent(Event):
    """An event whose annotations are keys of its `data`. A new one has the `seq` 0 until it is recorded."""

    _signature: ClassVar[Signature] = Signature()

    def __init_subclass__(cls, **signature: str) -> None:
        cls._signature = cls._signature._replace(**signature)
        for name, type in inspect.get_annotations(cls, eval_str=True).items():
            if name not in STORED_FIELDS:
                declared = vars(cls).get(name, attrs.NOTHING)
                field = declared if isinstance(declared, Field) else Field(name, declared)
                field.name, field.type = name, type or types.NoneType
                setattr(cls, name, field)

    def __init__(self, **fields: Any) -> None:
        if "data" in fields:
            super().__init__(**fields)
            return
        source, kind, variant = self._signature
        assert kind, f"{type(self).__name__} names no kind"
        summary = fields.pop("summary")
        data = {"variant": variant} if variant else {}
        for name, value in fields.items():
            data[getattr(type(self), name).key] = dump(value)
        super().__init__(seq=0, time="", source=source or "", kind=kind, summary=summary, data=data)

    @classmethod
    def view(cls, event: Event) -> Self | None:
        """Return the event as this class, or None if it is of another."""
        if isinstance(event, cls):
            return event
        source, kind, _ = cls._signature
        if event.source == CORE or event.kind != kind or source not in (None, event.source):
            return None
        return cls(**event.as_json(), in_trial=event.in_trial)

    @classmethod
    def among(cls, events: Iterable[Event]) -> list[Self]:
        """Return the events that are of this class, in their order."""
        if cls._signature.source == CORE:
            return [event for event in events if isinstance(event, cls)]
        return [typed for typed in map(cls.view, events) if typed]


class CoreEvent(TypedEvent, source=CORE):
    """An event that the core recorded. Journals and observers get each as its own class."""

    summary: str
    elapsed: float | None = None  # the seconds that the session had been running for, if it was running


class PluginEvent(TypedEvent):
    """An event that a plugin recorded. To declare your own, subclass this with a `kind`."""

    summary: str
    passed: bool | None = stored_as("passed", default=None, parse=bool)  # shows it as good or bad news


class ProgressReported(TypedEvent, kind="progress"):
    """Passing news for observers, from the core or a plugin. It is never in the journal."""

    summary: str
