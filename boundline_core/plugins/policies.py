"""Finding the policies that `extends` names, and reading their folders."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import attrs

from boundline_core.configuration import config, strictness
from boundline_core.configuration.layers import Table, settings_of
from boundline_core.errors import BoundlineError, did_you_mean
from boundline_core.layout import GUARDIANS, is_rule_file
from boundline_core.plugins.discovery import Installed
from boundline_core.plugins.manager import Plugins
from boundline_core.records import convert
from boundline_core.records.policies import AppliedPolicy, Policy
from boundline_core.records.settings import Settings, Workflows
from boundline_core.storage import read_authored

_LIST = "boundline plugins"
_CONTENT = ("config.toml", "workflows.toml", "guardians", "guidance")
_PLUGIN_KEY = re.compile(r"(?:(?:options|prefer)\.(?P<kind>[^.]+)|runners)\.(?P<name>[^.]+)")
_REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*(.*?)\s*", re.DOTALL)


def policies_for(layers: Mapping[str, Table], *, any_version: bool = False) -> list[AppliedPolicy]:
    """Return the policies that these layers extend, each after those that it extends itself."""
    if not any(layer.get("extends") for layer in layers.values()):
        return []
    plugins = Plugins(settings_of(*layers.values()).prefer)
    found: dict[str, AppliedPolicy] = {}

    def add(requirements: Iterable[str], origin: str, children: tuple[str, ...]) -> list[str]:
        """Return the names of these policies, and of all that they extend."""
        names = []
        for requirement in requirements:
            installed = _installed(plugins, requirement, origin, any_version=any_version)
            if (name := installed.name) in children:
                raise _invalid(f"The policy {name} extends itself, through {children[-1]}.")
            if name not in found:
                folder = _folder_of(plugins, installed)
                table, locked = _read_config(folder / "config.toml", plugins)
                parents = add(table.get("extends", ()), f"The policy {name}", (*children, name))
                found[name] = _applied(installed, folder, table, locked, parents)
            names += [*found[name].parents, name]
        return names

    for origin, layer in layers.items():
        add(layer.get("extends", ()), "--policy" if origin == "flag" else origin, ())
    return list(found.values())


def _installed(plugins: Plugins, requirement: str, origin: str, *, any_version: bool) -> Installed:
    parts = _REQUIREMENT.fullmatch(requirement)
    name, versions = parts.groups() if parts else (requirement, "")
    if name not in plugins.names(Policy.kind):
        raise _missing(plugins, name, origin)
    installed = plugins.find(Policy.kind, name)
    if versions and not any_version and not _is_among(installed.version, versions, origin):
        raise BoundlineError(
            f"{origin} asks for the policy {name}{versions}, but its package {installed.package} "
            f"has version {installed.version}.",
            code="policy_version",
            next_command=_install_command(installed.package + versions),
        )
    return installed


def _is_among(version: str, versions: str, origin: str) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return SpecifierSet(versions).contains(version, prereleases=True)
    except InvalidSpecifier:
        message = f'{origin}: {versions!r} is no range of versions. Name each policy as in "acme>=2,<3".'
        raise _invalid(message) from None


def _missing(plugins: Plugins, name: str, origin: str) -> BoundlineError:
    provided = [each.name for each in plugins.installed if (each.kind, each.package) == (Policy.kind, name)]
    hint = did_you_mean(name, plugins.names(Policy.kind))
    if provided:
        hint = f" The package of that name provides {provided[0]!r}."
    return BoundlineError(
        f"{origin} asks for the policy {name!r}, which no installed package provides.{hint} "
        "Install its package where Boundline is.",
        code="policy_missing",
        next_command=_LIST if hint else _install_command("PACKAGE"),
    )


def _install_command(requirement: str) -> str:
    """Return the command that adds a package to Boundline's own environment, however that was made."""
    home, quoted = Path(sys.prefix), shlex.quote(requirement)
    if (home / "pipx_metadata.json").exists():
        return f"pipx inject boundline {quoted}"
    if not (home / "bin/pip").exists():  # as in the environments that uv makes
        return f"uv pip install --python {shlex.quote(sys.executable)} {quoted}"
    return f"{shlex.quote(sys.executable)} -m pip install {quoted}"


def _folder_of(plugins: Plugins, installed: Installed) -> Path:
    """An empty policy would pass everything, as when a wheel was built without its data files."""
    folder = plugins.get(Policy, installed.name).folder
    names = [entry.name for entry in folder.glob("[!._]*")]
    if not set(names) & set(_CONTENT):
        raise _invalid(f"The policy {installed.name} has none of {', '.join(_CONTENT)} in {folder}.")
    for name in names:
        if name not in _CONTENT and (name.lower() in _CONTENT or name.lower().endswith(".toml")):
            raise _invalid(f"{folder / name} would not be read.{did_you_mean(name.lower(), _CONTENT)}")
    return folder


def _read_config(path: Path, plugins: Plugins) -> tuple[Table, tuple[str, ...]]:
    """Return a policy's settings, and the keys that it locks."""
    if not path.exists():
        return {}, ()
    table = convert.read_versioned(path, config.VERSION, next_command=_LIST)
    given = table.pop("locked", [])
    locked = convert.parse(given, tuple[str, ...], origin=str(path), key="locked", next_command=_LIST)
    convert.parse(table, Settings, origin=str(path), next_command=_LIST)
    for key in locked:
        if not strictness.is_lockable(key):
            hint = did_you_mean(key, attrs.fields_dict(Settings))
            raise _invalid(f"{path}: `locked` names {key!r}, which is no setting.{hint}")
        if plugin := _PLUGIN_KEY.match(key):  # a misspelt lock would hold nothing
            kind, name = plugin["kind"] or "runners", plugin["name"]
            if name not in plugins.names(kind):
                hint = did_you_mean(name, plugins.names(kind))
                raise _invalid(f"{path}: `locked` names {key!r}, but no such plugin is installed.{hint}")
    return table, locked


def _applied(
    installed: Installed, folder: Path, table: Table, locked: tuple[str, ...], parents: Iterable[str]
) -> AppliedPolicy:
    rule_files = {}
    for file in sorted((folder / "guardians").glob("[!.]*")):
        if is_rule_file(f"{GUARDIANS}/{file.name}"):
            rule_files[f"{installed.name}:guardians/{file.name}"] = read_authored(file, next_command=_LIST)
    return AppliedPolicy(
        name=installed.name,
        package=installed.package,
        version=installed.version,
        folder=folder,
        config=table,
        locked=locked,
        workflows=config.read_file(folder / "workflows.toml", Workflows).get("workflow", {}),
        rule_files=rule_files,
        parents=tuple(parents),
    )


def _invalid(message: str) -> BoundlineError:
    return BoundlineError(message, code="policy_invalid", next_command=_LIST)
