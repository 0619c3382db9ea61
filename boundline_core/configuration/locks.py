"""Holding every other layer of the settings to what a policy locks."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from boundline_core.configuration import strictness
from boundline_core.configuration.layers import ADDITIVE, Table, merge, settings_of
from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.layout import edit_command
from boundline_core.records.policies import AppliedPolicy
from boundline_core.records.settings import ON_BY_DEFAULT


def keys_of(policy: AppliedPolicy) -> list[str]:
    """Return what a policy locks. That includes the settings by which its limits could be got round."""
    keys = [*policy.locked, *(f"guardians.{name}" for name in policy.config.get("unwaivable", ()))]
    if "max_waiver_days" in policy.config:
        keys.append("max_waiver_days")
    if "guidance" in keys:
        keys.append("context_sources.guidance")
    return keys


def locker_of(key: str, policies: Sequence[AppliedPolicy]) -> AppliedPolicy | None:
    return next((policy for policy in policies if key in keys_of(policy)), None)


def enforced(
    layers: Mapping[str, Table], policies: Sequence[AppliedPolicy], *, yielding: Collection[str]
) -> dict[str, Table]:
    """Return the layers, if none loosens a lock. Those that are `yielding` lose such settings instead."""
    result = dict(layers)
    for policy in policies:
        lock = _Lock(policy, policies)
        is_above = False
        for name, layer in result.items():
            if name in lock.layers:
                is_above = is_above or name == policy.layer
            elif clause := lock.broken_by(layer, is_above):
                if name not in yielding:
                    raise refusal(name, clause, policy)
                result[name] = {}
                for part in _parts(layer):
                    if not lock.broken_by(part, is_above):
                        result[name] = merge(result[name], part, additive=ADDITIVE)
    return result


class _Lock:
    """A policy's own settings, with those of the policies that it extends."""

    def __init__(self, policy: AppliedPolicy, policies: Sequence[AppliedPolicy]) -> None:
        self.layers = {each.layer: each.config for each in policy.family(policies)}
        self._keys, self._settings = keys_of(policy), settings_of(*self.layers.values())
        for key in self._keys:
            kind, _, name = key.partition(".")
            if name and kind in ON_BY_DEFAULT and name not in (on := self._settings.enabled(kind)):
                message = f"The {policy.layer} locks {key}, but does not turn it on.{did_you_mean(name, on)}"
                raise BoundlineError(message, code="policy_invalid", next_command="boundline plugins")

    def broken_by(self, layer: Table, is_above: bool) -> str | None:
        """Return how a layer loosens a lock. Each is tried alone, so that none can hide behind another."""
        if not (layer and self._keys):
            return None
        own = self.layers.values()
        settings = settings_of(*own, layer) if is_above else settings_of(layer, *own)
        for key in self._keys:
            for loosening in strictness.loosenings(key, self._settings, settings):
                return loosening.clause
        return None


def _parts(layer: Table) -> Iterator[Table]:
    """Yield a table for each value, and for each item of a list that adds up."""
    for key, value in layer.items():
        if isinstance(value, dict):
            yield from ({key: part} for part in _parts(value))
        elif key in ADDITIVE and isinstance(value, list):
            yield from ({key: [item]} for item in value)
        else:
            yield {key: value}


def refusal(layer: str, clause: str, policy: AppliedPolicy) -> BoundlineError:
    is_file = layer.startswith("/")
    who = layer if is_file else "A flag" if layer == "flag" else f"The {layer}"
    return BoundlineError(
        f"{who} {clause}, which the {policy.layer} has locked.",
        code="setting_locked",
        next_command=edit_command(layer) if is_file else "boundline config show",
    )
