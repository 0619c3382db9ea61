"""The four calls. Only `execute-stage` pays for the slow imports."""

import json
import os
import sys
from pathlib import Path

from boundline_plugins.adapters.speckit import features
from boundline_plugins.adapters.speckit.answers import Message, Stop, answer

MANIFEST = {
    "protocol_line": "framework-adapter-v1",
    "adapter_id": "speckit",
    "adapter_version": "1.0.0",
    "supported_boundline_range": ">=0.90.0,<1.0.0",
    "supported_transports": [
        {"transport": "stdio", "encoding": "json", "request_channel": "stdin", "response_channel": "stdout"}
    ],
    "declared_stage_overrides": ["plan", "run"],
    "leased_stages": ["plan", "run"],
    "declared_hook_subscriptions": [],
    "required_config_fields": [
        {
            "field_key": "feature",
            "display_label": "Feature",
            "prompt_text": "Which feature?",
            "help_text": "A folder of specs/, or its number. Without it, Spec Kit's active feature is used.",
            "value_kind": "string",
            "required": False,
            "secret": False,
            "non_interactive_policy": "use_default",
        }
    ],
}


def preflight(root: Path, setting: str | None) -> Message:
    lists: Message = {"normalized_config_values": [], "warnings": [], "missing_fields": []}
    if not (root / ".specify").is_dir():
        recovery = "There is no .specify/ here. Set Spec Kit up with `specify init --here`."
        return {"status": "blocked", "reason": "unavailable_resource", "recovery": recovery, **lists}
    try:
        if setting:
            features.named(root, setting)
    except Stop as stop:
        return {"status": "blocked", "reason": "invalid_config", "recovery": str(stop), **lists}
    if setting and os.environ.get(features.VARIABLE):
        lists["warnings"].append(f"{features.VARIABLE} is set, and wins over the field `feature`.")
    return {"status": "ready", **lists}


def execute(root: Path, setting: str | None, request: Message) -> Message:
    from boundline_core.api import EffectError, Lease
    from boundline_plugins.adapters.speckit import plan_stage, run_stage

    try:
        lease = Lease()
        context = json.loads((root / request["context_artifacts"][0]).read_bytes())
        if request["stage_key"] == "run":
            return run_stage.implement(root, setting, context, lease)
        return plan_stage.Planner(root, context, lease).plan(setting)
    except Stop as stop:
        return stop.answer
    except EffectError as refusal:
        return answer("blocked", str(refusal))
    except OSError as error:
        return answer("failed", f"{error.filename}: {error.strerror}.")


def respond(subcommand: str) -> Message:
    if subcommand == "describe":
        return MANIFEST
    if subcommand == "emit-hook":
        return {"status": "ignored", "summary": "It subscribes to no hook."}
    if subcommand not in ("preflight", "execute-stage"):
        raise ValueError("the subcommands are describe, preflight, execute-stage and emit-hook")
    request = json.load(sys.stdin.buffer)
    root = Path(request["workspace_ref"]).resolve()
    values = {each["field_key"]: each.get("string_value") for each in request["config_values"]}
    setting = values.get("feature")
    return preflight(root, setting) if subcommand == "preflight" else execute(root, setting, request)


if __name__ == "__main__":
    try:
        print(json.dumps({"success": True, "data": respond(sys.argv[-1])}))
    except (LookupError, ValueError) as error:
        print(json.dumps({"success": False, "error": {"code": "bad_request", "message": repr(error)}}))
