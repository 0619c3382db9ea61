"""`adapter show`, `list` and `schema`."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import click

from boundline_core.api import Line, Output, command, dump, next_line, open_workspace
from boundline_plugins._shared.text.wording import gist, some
from boundline_plugins.adapters.bridge import wire
from boundline_plugins.adapters.bridge.connection import connected
from boundline_plugins.adapters.bridge.ownership import SHOW, STAGES, TRUST, Offer
from boundline_plugins.adapters.bridge.redaction import MASK
from boundline_plugins.adapters.bridge.values import BadValue, Values

_MESSAGES = [name for name in wire.schema()["$defs"] if "-" in name or name == "envelope"]


@command("show")
@click.option(
    "--trust", is_flag=True, help="Run the adapter that the configuration names, without asking first."
)
def show(trust: bool) -> Output:
    """Show the selected adapter, its values, and who owns each stage and why."""
    workspace = open_workspace(trust=trust)
    adapter = workspace.rules().settings.adapter
    data: dict[str, Any] = {
        "adapter": adapter.name,
        "command": adapter.command,
        "manifest": None,
        "values": {},
    }
    lines: list[str | Line] = [f"Adapter    {adapter.name or 'none'}"]
    if adapter.command:
        lines.append(f"Command    {adapter.command}")
    if not adapter.name:
        owners = workspace.owners()
    else:
        workspace.require_trust("adapter", TRUST)
        with connected(workspace, adapter) as connection:
            offer = Offer(connection)
            owners = list(map(offer.owner, STAGES))
            if isinstance(manifest := offer.manifest, dict):
                values = _masked_values(offer)
                data |= {"manifest": manifest, "values": values}
                lines += _manifest_lines(manifest, values)
    data["owners"] = [{**dump(owner), "headline": str(owner)} for owner in owners]
    lines += [Line(f"Owner      {owner}", "yellow" if owner.next_command else None) for owner in owners]
    warnings = dict.fromkeys(warning for owner in owners for warning in owner.warnings)
    lines += [Line(f"Warning    {warning}", "yellow") for warning in warnings]
    if advice := [owner.next_command for owner in owners if owner.next_command not in (None, SHOW)]:
        lines.append(next_line(str(advice[0])))
    return Output(data, lines)


def _masked_values(offer: Offer) -> Values:
    values = dict(offer.connection.adapter.values)
    with contextlib.suppress(BadValue):  # the owners tell of it
        values = offer.fields.held(values)
    return {key: MASK if key in offer.fields.secret else value for key, value in values.items()}


def _manifest_lines(manifest: wire.Message, values: Values) -> Iterator[str]:
    yield f"Version    {gist(manifest['adapter_version'], 40)}"
    yield f"Hooks      {some(manifest['declared_hook_subscriptions']) or 'none'}"
    for field in manifest["required_config_fields"]:
        key = field["field_key"]
        value = json.dumps(values[key], ensure_ascii=False, default=str) if key in values else "not set"
        yield "Field      " + gist(f"{key}: {value}. {field['help_text']}", 300)


@command("list")
def list_() -> Output:
    """List the installed adapters. None is run, and none is used until it is selected."""
    workspace = open_workspace()
    selected = workspace.rules().settings.adapter
    rows: list[dict[str, Any]] = [
        {
            "name": each.name,
            "package": each.package,
            "version": each.version,
            "command": None,
            "selected": each.name == selected.name and not selected.command,
        }
        for each in workspace.plugins().installed
        if each.kind == "adapters"
    ]
    if selected.name and not any(row["selected"] for row in rows):
        rows.append(
            {
                "name": selected.name,
                "package": None,
                "version": None,
                "command": selected.command,
                "selected": True,
            }
        )
    lines: list[str | Line] = []
    for row in rows:
        origin = f"{row['package']} {row['version']}" if row["package"] else row["command"] or "not installed"
        mark = "  selected" if row["selected"] else ""
        lines.append(f"{row['name']:<20} {origin}{mark}")
    if not selected.name:
        lines.append(next_line("boundline adapter add NAME"))
    return Output({"adapters": rows}, lines)


@command("schema")
@click.argument("message", type=click.Choice(_MESSAGES), required=False)
def schema(message: str | None) -> Output:
    """Print the JSON Schema of one message, or the definitions of all."""
    found = wire.schema(message)
    return Output(found, [json.dumps(found, indent=2)])
