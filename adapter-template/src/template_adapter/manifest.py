"""What the adapter declares, whether it is ready, and its hooks."""

from template_adapter import Message

FILES = {
    "field_key": "files",
    "display_label": "Files",
    "prompt_text": "Which files may a rename change?",
    "help_text": "A glob pattern within the workspace, for the files that a rename may change.",
    "value_kind": "string",  # or path, boolean, integer, enum
    "required": True,
    "secret": False,  # a secret value is kept in the credential store, and out of the traces
    "default_value_text": "**/*.py",
    "non_interactive_policy": "use_default",
}
MANIFEST: Message = {
    "protocol_line": "framework-adapter-v1",
    "adapter_id": "my-template",
    "adapter_version": "0.1.0",
    "supported_boundline_range": ">=0.66.0,<1.0.0",
    "supported_transports": [
        {"transport": "stdio", "encoding": "json", "request_channel": "stdin", "response_channel": "stdout"}
    ],
    "declared_stage_overrides": ["plan", "run"],
    "leased_stages": ["plan", "run"],
    "declared_finish": True,
    "declared_hook_subscriptions": ["stage_completed", "stage_failed"],
    "required_config_fields": [FILES],
}


def values_in(request: Message) -> Message:
    """The configuration, by field."""
    slots = {"path": "path_value", "boolean": "bool_value", "integer": "int_value"}
    return {
        each["field_key"]: each.get(slots.get(each["value_kind"], "string_value"))
        for each in request["config_values"]
    }


def preflight(request: Message) -> Message:
    """While this is `blocked`, the built-in stages run."""
    answer: Message = {
        "status": "ready",
        "normalized_config_values": [],
        "warnings": [],
        "missing_fields": [],
    }
    values = values_in(request)
    pattern = values.get("files") or ""
    required = [field["field_key"] for field in MANIFEST["required_config_fields"] if field["required"]]
    if missing := [key for key in required if values.get(key) in (None, "")]:
        answer |= {"status": "blocked", "reason": "missing_required_config", "missing_fields": missing}
    elif pattern.startswith("/") or ".." in pattern.split("/"):
        recovery = "Give `files` a pattern within the workspace."
        answer |= {"status": "blocked", "reason": "invalid_config", "recovery": recovery}
    return answer


def hear(request: Message) -> Message:
    """Called when a claimed `run` has ended. The file `payload_ref` says how."""
    return {"status": "ignored", "summary": f"There is nothing to do on {request['hook_key']}."}
