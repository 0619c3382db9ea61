"""Which way each setting is stricter. Both a policy's locks and the review of a change ask this."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import attrs

from boundline_core.records.convert import dump
from boundline_core.records.settings import ON_BY_DEFAULT, Check, Settings

#: Their values, the loosest first.
_SCALES: dict[str, tuple[Any, ...]] = {
    "require": ("checked", "proven", "pinned"),
    "shadow": ("off", "standard", "strict"),
    **dict.fromkeys(("sandbox", "review.veto", "adapter.required"), (False, True)),
    **dict.fromkeys(("allow_old_failures", "in_place", "reasoning.allow_degraded"), (True, False)),
}
_CEILINGS = (
    *("attempts", "max_steps", "max_tokens", "max_cost", "max_minutes", "max_calls", "max_attempts"),
    "max_waiver_days",
)
_FLOORS = ("max_file_mb", "review.quorum")
_ALLOWANCES = (
    *("allow_commands", "allow_paths", "pass_env", "prices", "advisory", "disable", "waivers"),
    *("checkouts.share", "review.skip", "review.zones.green"),
)
_DEMANDS = (
    *("checks", "extends", "unwaivable", "deny_commands", "deny_paths", "review.reviewers"),
    *("review.zones.yellow", "review.zones.red", "review.zones.restricted"),
)
#: To set one asks for more. Which of two values asks for more cannot be told.
_EXTRAS = ("examiner", "profile", "review.council", "review.triggers")
#: Every key that bears on what passes, or on what a worker may do. `guardians` covers two of the lists.
GUARDING = (
    *("guardians", "runners", *_SCALES, *_CEILINGS, *_FLOORS, *_DEMANDS, *_EXTRAS),
    *(key for key in _ALLOWANCES if key not in ("advisory", "disable")),
    *("options.guardians", "options.runners", "options.services.sandbox", "prefer", "setup", "review.vote"),
)


class Loosening(NamedTuple):
    key: str  # the setting that does it
    clause: str  # such as "turns off guardians.secrets"


def is_lockable(key: str) -> bool:
    """Whether `key` names a setting, or a plugin as `disable` would."""
    head, _, rest = key.partition(".")
    if head in ON_BY_DEFAULT or head in ("runners", "options", "prefer"):
        return not key.endswith(".")
    value: Any = Settings()
    for part in key.split("."):
        if isinstance(value, Mapping):
            return bool(rest)
        if not (attrs.has(type(value)) and part in attrs.fields_dict(type(value))):
            return False
        value = getattr(value, part)
    return True


def loosenings(key: str, before: Settings, after: Settings) -> Iterator[Loosening]:
    """Yield each way in which `after` asks less under `key`. Where that cannot be told, any change counts."""
    kind, _, name = key.partition(".")
    if kind in ON_BY_DEFAULT:
        yield from _plugins_turned_off(kind, name, before, after)
        return
    if kind == "runners":  # without one, a check is judged by its exit status alone
        labels = (label for label in after.disable if label not in before.disable and label.startswith(key))
        yield from (Loosening("disable", f"turns off `{label}`") for label in labels)
        return
    old, new = _value(before, key), _value(after, key)
    if old == new or (key in _EXTRAS and not old):
        return
    if parts := _parts(old, new):
        for part in parts:
            yield from loosenings(f"{key}.{part}", before, after)
    elif key in _ALLOWANCES:
        yield from (Loosening(key, f"adds {_shown(item)} to `{key}`") for item in new if item not in old)
    elif key in _DEMANDS:
        kept = [_essence(key, item) for item in new]
        for item in old:
            if _essence(key, item) not in kept:
                yield Loosening(key, f"drops or changes {_shown(item)} in `{key}`")
    elif not _is_stricter(key, old, new):
        yield Loosening(key, f"changes `{key}` from {_shown(old)} to {_shown(new)}")


def _plugins_turned_off(kind: str, only: str, before: Settings, after: Settings) -> Iterator[Loosening]:
    still_on = after.enabled(kind)
    for name in before.enabled(kind):
        if only not in ("", name):
            continue
        if name not in still_on:
            key = "disable" if f"{kind}.{name}" in after.disable else kind
            yield Loosening(key, f"turns off `{kind}.{name}`")
        elif kind == "guardians" and name in after.advisory and name not in before.advisory:
            yield Loosening("advisory", f"makes `{kind}.{name}` advisory")
        if only:
            yield from loosenings(f"options.{kind}.{name}", before, after)
            yield from loosenings(f"prefer.{kind}.{name}", before, after)


def _value(settings: Settings, key: str) -> Any:
    def inside(value: Any, part: str) -> Any:
        return value.get(part) if isinstance(value, Mapping) else getattr(value, part, None)

    return functools.reduce(inside, key.split("."), settings)


def _parts(old: Any, new: Any) -> list[str]:
    """Return the keys within a table, and none for a plain value."""
    if attrs.has(type(old)):
        return list(attrs.fields_dict(type(old)))
    if isinstance(old or {}, Mapping) and isinstance(new or {}, Mapping):
        return sorted({*(old or ()), *(new or ())})
    return []


def _is_stricter(key: str, old: Any, new: Any) -> bool:
    if key in _SCALES:
        return _SCALES[key].index(new) > _SCALES[key].index(old)
    if key in _CEILINGS:
        return new is not None and (old is None or new < old)
    return key in _FLOORS and new > old


def _essence(key: str, item: Any) -> Any:
    """How long a check may take does not change what it asks, nor does a range change what is installed."""
    if key == "extends":
        return re.split(r"[^\w.-]", item.strip())[0]
    return attrs.evolve(item, timeout=1, parallel=False, serial=False) if isinstance(item, Check) else item


def _shown(value: Any) -> str:
    if isinstance(value, Check):
        value = value.line
    return "nothing" if value is None else f"`{json.dumps(dump(value), ensure_ascii=False, default=str)}`"
