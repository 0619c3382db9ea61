"""`canon governance capabilities|start|refresh --json`: one flat JSON object in, and one out."""

import json
import os
import shlex
import shutil
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import ge, gt, le, matches_re

from boundline_core.api import BoundlineError, Exit, Services
from boundline_plugins._shared import schemas
from boundline_plugins._shared.text.wording import gist, some

SUPPORTED = "Boundline supports Canon 0.63.0, with the governance schema v1."
SETTINGS = "options.stages.govern"

Message = dict[str, Any]

_TEXT, _WORD = {"type": "string"}, {"type": "string", "pattern": r"^\w[\w.-]{0,99}\Z"}
_TEXTS = {"type": "array", "items": _TEXT}
_LISTS = ("supported_schema_versions", "operations", "supported_modes")
_CAPABILITIES = {
    "type": "object",
    "required": ["canon_version", *_LISTS],
    "properties": dict.fromkeys(_LISTS, _TEXTS),
}
_AUTHORITY = {
    "type": "object",
    "required": ["contract_line", "authority_zone", "change_class"],
    "properties": {
        "authority_zone": {"enum": ["green", "yellow", "red", "restricted"]},
        "change_class": {"enum": ["low-impact", "bounded-impact", "systemic-impact", "critical-operations"]},
    },
}
RESPONSE = {
    "type": "object",
    "required": ["adapter_schema_version", "status", "approval_state", "message"],
    "properties": {
        "adapter_schema_version": {"const": "v1"},
        "message": _TEXT,
        **dict.fromkeys(("status", "approval_state", "packet_readiness", "reason_code", "run_ref"), _WORD),
        **dict.fromkeys(
            ("expected_document_refs", "document_refs", "missing_fields", "missing_sections"), _TEXTS
        ),
        "authority_governance": _AUTHORITY,
    },
}


@attrs.frozen(kw_only=True)
class Options:
    command: str = "canon"
    mode: str = attrs.field(default="change", validator=matches_re(r"[a-z][a-z-]*"))
    risk: str = "bounded-impact"
    zone: str = "green"
    system_context: str = "existing"
    owner: str | None = None  # by default, git's user.name
    inputs: tuple[str, ...] = ()  # by default, the goal's briefs
    required: bool = True  # False goes on without Canon, where it is not installed
    wait: float = attrs.field(default=0, validator=[ge(0), le(3600)])  # seconds to keep asking while it waits
    timeout: float = attrs.field(default=120, validator=[gt(0), le(1_000_000)])


def blocked(code: str, message: str, next_command: str = "boundline run") -> BoundlineError:
    return BoundlineError(message, code=f"canon_{code}", next_command=next_command, exit_code=Exit.PAUSED)


def advice_to_set(option: str) -> str:
    value = """'["FILE"]'""" if option == "inputs" else option.upper()
    return f"boundline config set {SETTINGS}.{option} {value}"


def command_words(options: Options, root: Path) -> list[str]:
    """Return the program and its first arguments, or pause the run if it is not installed."""
    try:
        program, *arguments = shlex.split(options.command)
    except ValueError:
        program, arguments = options.command, []
    program = os.path.expanduser(program)  # noqa: PTH111 (a path would lose its ./)
    if not shutil.which(root / program if "/" in program else program):
        message = (
            f"Canon is needed, and {program!r} was not found. {SUPPORTED} Install it, or say where it is."
        )
        raise blocked("missing", message, f"boundline config set {SETTINGS}.command PATH")
    return [program, *arguments]


def capabilities(options: Options, services: Services) -> Message:
    return _call("capabilities", None, _CAPABILITIES, options, services)


def require_compatible(offered: Message, mode: str) -> None:
    """Pause the run unless Canon offers what is needed. Its version does not count."""
    version = gist(str(offered["canon_version"]), 40)
    has_operations = {"start", "refresh"} <= set(offered["operations"])
    if not (has_operations and "v1" in offered["supported_schema_versions"]):
        message = f"Canon {version} does not offer start and refresh in v1. {SUPPORTED}"
        raise blocked("incompatible", message, "boundline govern capabilities")
    if mode not in offered["supported_modes"]:
        message = f"Canon {version} has no mode {mode!r}, only {some(offered['supported_modes'], 30)}."
        raise blocked("unsupported_mode", message, advice_to_set("mode"))


def ask(kind: str, request: Message, options: Options, services: Services) -> Message:
    return _call(kind, {"request_kind": kind, **request}, RESPONSE, options, services)


def _call(
    verb: str, request: Message | None, schema: Message, options: Options, services: Services
) -> Message:
    own_folder = services.workspace / ".canon"
    result = services.effects.call(
        [*command_words(options, services.workspace), "governance", verb, "--json"],
        title=f"canon governance {verb}",
        stdin=json.dumps(request) if request else "",
        timeout=options.timeout,
        writes=verb == "start",
        scratch=own_folder if own_folder.is_dir() else None,  # for the sandbox
        in_workspace=True,
    )
    if result.stopped == "deadline":
        more = f"boundline config set {SETTINGS}.timeout {2 * options.timeout:g}"
        raise blocked("unusable", f"`canon governance {verb}` gave no answer in {options.timeout:g} s.", more)
    try:
        if result.stopped:
            raise ValueError("it was cut short" if result.stopped == "interruption" else "it wrote too much")
        if result.exit_code:
            stderr = gist(result.stderr, 300) or "no message"
            raise ValueError(f"it exited with status {result.exit_code}: {stderr}")
        return dict(schemas.parse_json(result.stdout, schema))
    except ValueError as error:
        message = f"`canon governance {verb}` gave no usable answer, as {str(error).rstrip('.')}. {SUPPORTED}"
        raise blocked("unusable", message, "boundline govern capabilities") from None
