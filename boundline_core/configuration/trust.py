"""A repository's configuration names commands. None runs until this user has seen it, or typed it."""

import contextlib
import os
import textwrap
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from boundline_core.configuration import config, workflows
from boundline_core.configuration.config import Rules
from boundline_core.configuration.grants import Grants, require_operator
from boundline_core.configuration.layers import Table, settings_of
from boundline_core.errors import BoundlineError, Exit
from boundline_core.records.findings import Prompt
from boundline_core.records.settings import Settings

_LIMITS = ("max_tokens", "max_cost", "max_minutes", "max_calls", "max_attempts")
_TRUST = "boundline run --trust"
_LOOSER = {"strict": (), "standard": ("not strict",), "off": ("not strict", "off")}


def accept(grants: Grants, typed: Table) -> None:
    """Remember that these settings are the operator's own."""
    grants.trust(_beyond_personal(config.personal_settings(typed)))


def untrusted(grants: Grants, rules: Rules, typed: Table, *, session: bool = True) -> list[str]:
    """What these rules would run or loosen, that this user has not agreed to."""
    if _trusts_all():
        return []
    settings, guardians = rules.settings, rules.settings.enabled("guardians")
    claims = _beyond_personal(settings)
    if session:
        built_in = set(_commands("preflight", workflows.built_in()))
        claims += [
            line
            for each in rules.workflow.preflight
            if (line := f"preflight: {each.command}") not in built_in
        ]
    else:
        used: tuple[str, ...] = ("pass_env", "options", "sandbox")
        if "checks" in guardians:
            used += ("check", "setup")
        claims = [claim for claim in claims if claim.startswith(used)]
    for text in rules.files["guardians"].values() if "rules" in guardians else ():
        with contextlib.suppress(tomllib.TOMLDecodeError):  # its guardian refuses it
            claims += _commands("rule", tomllib.loads(text))
    own = {*_beyond_personal(config.personal_settings(typed)), *_of_policies(rules)}
    return [each for each in dict.fromkeys(claims) if each not in own and not grants.trusts(each)]


def untrusted_for(grants: Grants, rules: Rules, setting: str) -> list[str]:
    """As `untrusted`, for a command that runs only what one setting names."""
    return _untrusted_among(grants, rules, (setting, "pass_env", "sandbox", "options.services.sandbox"), {})


def untrusted_options(grants: Grants, rules: Rules, typed: Table, of: str = "") -> list[str]:
    """The options that no plugin may be handed yet. `of` narrows them, as `workers.` does."""
    if not rules.settings.options:
        return []
    return _untrusted_among(grants, rules, (f"options.{of}",), typed)


def _untrusted_among(grants: Grants, rules: Rules, prefixes: tuple[str, ...], typed: Table) -> list[str]:
    if _trusts_all():
        return []
    own = {*_beyond_personal(config.personal_settings(typed)), *_of_policies(rules)}
    claims = (each for each in _beyond_personal(rules.settings) if each.startswith(prefixes))
    return [each for each in claims if each not in own and not grants.trusts(each)]


def _of_policies(rules: Rules) -> Iterator[str]:
    """A policy's checks are trusted like its code. Since a repository chooses it, a looser bound is not."""
    for policy in rules.policies:
        claims = _claims(settings_of(policy.config))
        yield from (claim for claim in claims if claim.startswith(("check:", "setup:", "options.guardians.")))
        yield from _commands("preflight", policy.workflows)


def _trusts_all() -> bool:
    return os.environ.get("BOUNDLINE_TRUST") == "1"


def require(
    grants: Grants,
    claims: list[str],
    prompt: Prompt | None,
    *,
    given: bool,
    next_command: str = _TRUST,
) -> None:
    """Go on only if they are trusted: by the word `given` with the command, or at the prompt."""
    if not claims:
        return
    if not given:
        answer = prompt(str(refusal(claims)), ()) if prompt else None
        if not (answer and answer.approved):
            raise refusal(claims, next_command)
    require_operator("trust a configuration")
    grants.trust(claims)


def refusal(claims: Iterable[str], next_command: str = _TRUST) -> BoundlineError:
    listed = textwrap.indent("\n".join(claims), "  ")
    return BoundlineError(
        f"This workspace's configuration asks for the following, which you have not trusted yet:\n{listed}",
        code="untrusted",
        next_command=next_command,
        exit_code=Exit.WAITING,
    )


def _beyond_personal(settings: Settings) -> list[str]:
    personal = config.personal_settings()
    own = set(_claims(personal))
    raised = (key for key in _LIMITS if getattr(settings, key) > getattr(personal, key))
    claims = [claim for claim in _claims(settings) if claim not in own]
    return claims + [f"{key}: {getattr(settings, key)}" for key in raised]


def _claims(settings: Settings) -> Iterator[str]:
    """Yield a line for each program that these settings name, each bound they loosen, and each option."""
    yield from _programs(settings)
    yield from _loosened_bounds(settings)
    for kind, plugins in settings.options.items():
        for name, options in plugins.items():
            for key, value in options.items():  # only the plugin knows which of them it would run
                yield f"options.{kind}.{name}.{key}: {value}"


def _programs(settings: Settings) -> Iterator[str]:
    for check in settings.checks:
        for line in check.lines:
            yield f"check: {line}"
        for name in check.pass_env:
            yield f"pass_env: {name}, to {check.line}"
    if settings.setup:
        yield f"setup: {settings.setup}"
    for worker in dict.fromkeys([settings.worker, *settings.race, settings.examiner]):
        if worker not in (None, Settings().worker):  # an agent runs whatever the repository's settings name
            yield f"worker: {worker}"
    adapter = settings.adapter
    if program := adapter.command or adapter.name:
        yield f"adapter: {program}"
    for key, value in adapter.values.items():
        yield f"adapter.values.{key}: {value}"
    for name in adapter.pass_env:
        yield f"adapter.pass_env: {name}"


def _loosened_bounds(settings: Settings) -> Iterator[str]:
    for key in ("pass_env", "allow_commands", "allow_paths"):
        for value in getattr(settings, key):
            yield f"{key}: {value}"
    for path in settings.checkouts.share:
        yield f"checkouts.share: {path}"
    if settings.in_place:
        yield "in_place: true"
    for price in settings.prices:
        yield f"prices: {price.model} at {price.input:g}, {price.output:g}"
    for looser in _LOOSER[settings.shadow]:
        yield f"shadow: {looser}"
    if not settings.sandbox:
        yield "sandbox: off"
    for name in ("shadow", "breaker"):
        if name not in settings.enabled("guardians") or name in settings.advisory:
            yield f"disable: guardians.{name}"


def _commands(label: str, data: Any) -> Iterator[str]:
    """The values of the keys `command` and `sarif`, at any depth."""
    if isinstance(data, Mapping):
        yield from (f"{label}: {data[key]}" for key in ("command", "sarif") if isinstance(data.get(key), str))
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        yield from _commands(label, item)
