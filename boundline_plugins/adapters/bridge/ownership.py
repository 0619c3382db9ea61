"""Before a claim: `describe` and `preflight`, and who owns each stage by their answers."""

import functools
import re
import shlex
from typing import Any

import attrs

from boundline_core.api import BoundlineError, Exit, Owner, Services, StageRouted
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.adapters.bridge.connection import Connection
from boundline_plugins.adapters.bridge.values import BadValue, Fields
from boundline_plugins.adapters.bridge.wire import Failure, Message

STAGES = ("plan", "run")
SHOW, TEST, REMOVE = "boundline adapter show", "boundline adapter test", "boundline adapter remove"
TRUST = f"{SHOW} --trust"
BLOCKED = "adapter_blocked"
MOST_WARNINGS = 20
_VALUE = r"[\w.]+=[\w./-]*"
_HARMLESS = re.compile(
    rf"boundline ((plan|run)( --adapter-value {_VALUE})?|status|adapter (show|set ([\w.]+|{_VALUE})))",
    re.ASCII,
)


class Offer:
    """What the adapter says now. It is asked once, and only as much as is needed."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.name = connection, str(connection.adapter.name)
        self.values: list[Message] = []  # as a preflight that is ready has left them

    @functools.cached_property
    def manifest(self) -> Message | Failure:
        try:
            return self.connection.describe()
        except Failure as failure:
            return failure

    @functools.cached_property
    def fields(self) -> Fields:
        assert isinstance(self.manifest, dict)
        return Fields(self.name, self.manifest, self.connection.services)

    @property
    def adapter_id(self) -> str:
        assert isinstance(self.manifest, dict)
        return str(self.manifest["adapter_id"])

    @property
    def wants_finish(self) -> bool:
        return isinstance(self.manifest, dict) and self.manifest.get("declared_finish", False)

    def declares(self, key: str, name: str) -> bool:
        """Return whether `name` is in this list of the manifest."""
        return isinstance(self.manifest, dict) and name in self.manifest.get(key, ())

    def owner(self, stage: str, *, preflight: bool = True) -> Owner:
        """Return who does the stage. Without a `preflight`, one that is declared is the adapter's."""
        if isinstance(self.manifest, Failure):
            owner = self._unusable(self.manifest)
        elif self.declares("declared_stage_overrides", stage):
            owner = self._readiness if preflight else self._declared("It declares the stage.")
        else:
            owner = self._built_in("undeclared_stage", f"The adapter {self.name} does not declare it.")
        if owner.failure_class and self.connection.adapter.required:
            why = f"{owner.why} It is required, so no built-in stage stands in."
            owner = attrs.evolve(owner, source="adapter", why=why)
        needs_worker = owner.source == "built_in" or self.declares("leased_stages", stage)
        return attrs.evolve(owner, stage=stage, needs_worker=needs_worker)

    def require_ready(self, code: str, exit_code: Exit) -> None:
        """Raise `BoundlineError` unless its manifest is usable and its preflight is ready."""
        owner = self._unusable(self.manifest) if isinstance(self.manifest, Failure) else self._readiness
        if owner.failure_class:
            next_command = owner.next_command or SHOW
            raise BoundlineError(owner.why, code=code, next_command=next_command, exit_code=exit_code)

    def remedy(self, failure: Failure) -> str:
        """Return the command to try after a call has failed."""
        if failure.note == "deadline_exceeded":
            return f"boundline config set adapter.timeout {2 * self.connection.adapter.timeout:g}"
        return TEST

    @functools.cached_property
    def _readiness(self) -> Owner:
        fields = self.fields
        try:
            values = fields.defaults() | fields.held(self.connection.adapter.values)
        except BadValue as error:
            return self._unready(str(error), "invalid_config", SHOW)
        if missing := fields.missing(values):
            cause = f"it has no value for {some(missing)}"
            return self._unready(cause, "missing_required_config", _command_to_set(missing))
        try:
            answer = self.connection.preflight(fields.on_the_wire(values))
        except Failure as failure:
            return self._unusable(failure)
        if answer["status"] == "blocked":
            next_command = _command_to_set(answer["missing_fields"]) if answer["missing_fields"] else SHOW
            return self._unready(refusal_in(answer), gist(answer.get("reason") or "", 60), next_command)
        self.values = answer["normalized_config_values"]
        return self._declared("It declares the stage, and is ready.", abridged(answer["warnings"]))

    def _declared(self, why: str, warnings: tuple[str, ...] = ()) -> Owner:
        return Owner(
            stage="",
            source="adapter",
            reason="declared_override",
            why=why,
            adapter=self.name,
            warnings=warnings,
        )

    def _unusable(self, failure: Failure) -> Owner:
        is_known = failure.note in ("unsupported_transport", "incompatible_protocol")
        return self._built_in(
            "invalid_manifest" if failure.note == "invalid_manifest" else "compatibility_blocked",
            f"The adapter {self.name} cannot be used: {failure}.",
            failure_class=failure.failure_class,
            note=failure.note if is_known else "unavailable_binary",
            next_command=SHOW if failure.note == "unavailable_binary" else TEST,
        )

    def _unready(self, cause: str, note: str, next_command: str) -> Owner:
        return self._built_in(
            "preflight_blocked",
            f"The adapter {self.name} is not ready: {cause.rstrip('.')}.",
            failure_class="missing_config" if note == "missing_required_config" else "preflight",
            note=note or None,
            next_command=next_command,
        )

    def _built_in(self, reason: str, why: str, **more: Any) -> Owner:
        return Owner(stage="", reason=reason, why=why, adapter=self.name, **more)


def earlier_owners(stage: str, services: Services) -> list[Owner]:
    """Return each owner that this stage has had in the session, oldest first."""
    owners = [routed.owners[0] for routed in services.events_of(StageRouted)]
    return [owner for owner in owners if owner.stage == stage]


def refusal_in(preflight: Message) -> str:
    """Return what a blocked preflight says, as a clause."""
    missing = preflight["missing_fields"]
    cause = f"it has no value for {some(missing)}" if missing else "its preflight is blocked"
    return gist(f"{cause}. {preflight.get('recovery') or ''}", 600).rstrip(".")


def _command_to_set(keys: list[str]) -> str:
    return shlex.join(["boundline", "adapter", "set", *keys[:10]])


def advice_in(answer: Message) -> tuple[str, str | None]:
    """Return an adapter's `next_action` as a sentence or, if it is a harmless one, as a command."""
    action = gist(answer.get("next_action") or "", 600)
    if _HARMLESS.fullmatch(action):
        return "", action
    return f"It advises: {action}" if action else "", None


def stop_in(answer: Message) -> tuple[str, str]:
    """Return why an answer is blocked or failed, and the next command."""
    advice, next_command = advice_in(answer)
    why = f"{gist(answer['summary'], 1500).rstrip('.') or 'It gave no reason'}. {advice}"
    return why.strip(), next_command or "boundline run"


def abridged(warnings: list[str]) -> tuple[str, ...]:
    shown = [gist(text, 400) for text in warnings[:MOST_WARNINGS]]
    if len(warnings) > MOST_WARNINGS:
        shown.append(f"And {len(warnings) - MOST_WARNINGS:,} more, in the journal.")
    return tuple(shown)
