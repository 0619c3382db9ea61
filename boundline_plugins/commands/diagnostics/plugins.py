"""`boundline plugins`."""

from typing import Any

from boundline_core.api import BoundlineError, Line, Output, Settings, command, open_workspace

_SWITCHED = ("guardians", "context_sources", "guidance", "tools")


@command("plugins")
def plugins() -> Output:
    """List the installed plugins, and say which are broken."""
    workspace = open_workspace()
    registry, settings = workspace.plugins(), Settings()
    rows: list[dict[str, Any]] = []
    lines: list[str | Line] = []
    applied, complaint = [], None
    try:
        rules = workspace.rules()
        settings, applied = rules.settings, [policy.name for policy in rules.policies]
    except BoundlineError as error:
        if not error.code.startswith("policy_"):
            raise
        complaint = Line(str(error), "red")
    for plugin in registry.installed:
        state, problem = "available", None
        try:
            if registry.find(plugin.kind, plugin.name) != plugin:
                state = "replaced"
            elif plugin.kind != "adapters":  # those are run, and never imported
                registry.load(plugin)
        except BoundlineError as error:
            state, problem = "contested" if error.code == "plugin_clash" else "broken", str(error)
            if state == "contested":
                problem += f" Next: {error.next_command}"
        if state == "available" and plugin.kind in _SWITCHED:
            state = "on" if plugin.name in settings.enabled(plugin.kind) else "off"
        elif state == "available" and plugin.kind == "policies":
            state = "on" if plugin.name in applied else "off"
        if not rows or rows[-1]["kind"] != plugin.kind:
            lines.append(Line(plugin.kind, bold=True))
        rows.append({**plugin._asdict(), "state": state, "problem": problem})
        note = "" if state == "available" else f"  {state}"
        lines.append(Line(f"  {plugin.name:<20} {plugin.package} {plugin.version}{note}", problem and "red"))
        if problem:
            lines.append(f"    {problem}")
    return Output({"plugins": rows}, [*lines, complaint] if complaint else lines)
