"""`guardian enable` and `disable`, which edit the workspace's `config.toml`."""

from collections.abc import Collection

import click

from boundline_core.api import BoundlineError, Guardian, Output, Settings, Workspace, command, open_workspace

_DESCRIPTIONS = {
    "on": "on, and required",
    "advisory": "advisory: it can only warn",
    "off": "off",
}


def _installed(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from importlib.metadata import entry_points

    return sorted(name for name in entry_points(group="boundline.guardians").names if name.startswith(typed))


@command("enable")
@click.argument("name", shell_complete=_installed)
@click.option("--advisory", is_flag=True, help="Let it warn, but never block.")
def enable(name: str, advisory: bool) -> Output:
    """Turn on an installed guardian for this workspace."""
    workspace = open_workspace()
    workspace.plugins().get(Guardian, name)
    _list_in(workspace, name, ["advisory" if advisory else "guardians"])
    return _confirmed(workspace, name, "advisory" if advisory else "on")


@command("disable")
@click.argument("name", shell_complete=_installed)
def disable(name: str) -> Output:
    """Turn off a guardian for this workspace, even one that is broken or no longer installed."""
    workspace = open_workspace()
    rules, plugins = workspace.rules(), workspace.plugins()
    is_installed, own = name in plugins.names("guardians"), rules.files["config"]
    if not (
        is_installed or name in rules.settings.enabled("guardians") or _label(name) in rules.settings.disable
    ):
        plugins.find("guardians", name)  # which refuses, and suggests a name
    on_anyway = name in Settings().enabled("guardians")
    for layer in rules.layers.values():
        if layer is not own and name in (*layer.get("guardians", ()), *layer.get("advisory", ())):
            on_anyway = True
    stays_disabled = on_anyway or _label(name) in own.get("disable", ())
    _list_in(workspace, name, ["disable"] if is_installed and stays_disabled else [])
    return _confirmed(workspace, name, "off")


def state_of(name: str, settings: Settings) -> str:
    if name not in settings.enabled("guardians"):
        return "off"
    return "advisory" if name in settings.advisory else "on"


def _label(name: str) -> str:
    return f"guardians.{name}"


def _entries(name: str) -> dict[str, str]:
    """How each list in the settings would name a guardian."""
    return {"guardians": name, "advisory": name, "disable": _label(name)}


def _list_in(workspace: Workspace, name: str, keys: Collection[str]) -> None:
    """Have these lists of the workspace's own name the guardian, and no others."""
    own = workspace.rules().files["config"]
    for key, entry in _entries(name).items():
        listed = own.get(key, [])
        if key in keys and entry not in listed:
            workspace.configure(key, [*listed, entry])
        elif key not in keys and entry in listed:
            workspace.configure(key, [each for each in listed if each != entry] or None)


def _confirmed(workspace: Workspace, name: str, wanted: str) -> Output:
    """Confirm the new state, or raise: the lists add up across layers, so another can override it."""
    rules = workspace.rules()
    state = state_of(name, rules.settings)
    if state != wanted:
        key = {"off": "disable", "advisory": "advisory", "on": "guardians"}[state]
        places = [place for place, layer in rules.layers.items() if _entries(name)[key] in layer.get(key, ())]
        raise BoundlineError(
            f"{name} is still {state}, because `{key}` names it in: {', '.join(places)}.",
            code="setting_overridden",
            next_command="boundline config show",
        )
    return Output({"guardian": name, "state": state}, [f"The guardian {name} is {_DESCRIPTIONS[state]}."])
