"""Carrying over to a private checkout what an agent keeps for the project under the project's path.

Each function reads the user's own files, never the checkout's, and writes none of them.
"""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import Git, ProjectPaths, Services
from boundline_plugins._shared.environments.documents import table_at
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins.workers.agents import user_settings
from boundline_plugins.workers.agents.user_settings import strings

_FROM_PROJECT = re.compile(r"^(Read|Edit|Write)\(/(?!/)")
_LONGEST_NAME = 200  # of Claude's folder for a project; a longer one is cut, and ends in a hash


@attrs.define
class Carried:
    """What to add to an agent's start."""

    flags: str = ""
    files: dict[str, str] = attrs.Factory(dict)  # for each of these flags, the content of its file
    env: dict[str, str] = attrs.Factory(dict)
    instructions: str = ""

    def flags_with_files(self, folder: Path) -> str:
        """Write the files, which may hold secrets, to a private folder. Return all the flags."""
        flags = self.flags
        for flag, content in self.files.items():
            file = folder / f"{flag.lstrip('-')}.json"
            file.write_text(content, encoding="utf-8")
            flags += f" {flag} {shlex.quote(str(file))}"
        return flags


@attrs.frozen
class _Places:
    workspace: Path
    root: Path  # the workspace's place in the checkout
    top: Path  # of the user's working tree; or the workspace, if it is in none
    main: Path | None  # the repository's main working tree

    @property
    def copied_top(self) -> Path:
        return (self.root, *self.root.parents)[len(self.workspace.relative_to(self.top).parts)]

    def moved(self, text: str) -> str:
        return ProjectPaths(self.top).moved_to(self.copied_top, text)


def carried_over(agent: str, command: str, services: Services) -> Carried:
    """Return what makes the agent that this command starts treat the checkout as it treats the project."""
    if not services.in_copy or agent not in ("claude", "codex", "gemini"):
        return Carried()
    places = _places(services)
    if agent == "claude":
        return _claude(places, command, is_confined=services.settings.sandbox)
    return _codex(places) if agent == "codex" else _gemini(places)


def _places(services: Services) -> _Places:
    workspace, root = services.workspace, services.root
    asked = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]
    match os.fsdecode(Git(workspace).output(*asked) or b"").splitlines():
        case [top, common] if workspace.is_relative_to(top):
            main = Path(common).parent if Path(common).name == ".git" else Path(top)
            return _Places(workspace, root, Path(top), main)
    return _Places(workspace, root, workspace, None)


# Claude Code


def _claude(places: _Places, command: str, *, is_confined: bool) -> Carried:
    projects, key = table_at(user_settings.claude_state(), "projects"), places.main or places.workspace
    own = table_at(projects, str(key))
    covering = [key] if places.main else [key, *key.parents]  # a parent's trust stops at a repository
    is_trusted = any(table_at(projects, str(each)).get("hasTrustDialogAccepted") is True for each in covering)

    layers = user_settings.claude_settings(places.workspace)
    permissions = _claude_permissions(layers, places, is_trusted=is_trusted)
    disabled = strings(own.get("disabledMcpServers"))
    permissions["deny"] += ["mcp__" + re.sub(r"[^\w-]", "_", name) for name in disabled]
    settings: dict[str, Any] = {
        "permissions": permissions,
        "disabledMcpjsonServers": [*strings(own.get("disabledMcpjsonServers")), *disabled],
    }
    if not any("autoMemoryDirectory" in layer for layer in layers.values()):
        settings["autoMemoryDirectory"] = str(_claude_memory(key))

    carried = Carried()
    if "--settings" not in command:  # a second would take the place of the operator's own
        carried.files["--settings"] = json.dumps(settings)
    servers = {name: server for name, server in table_at(own, "mcpServers").items() if name not in disabled}
    if servers and not (is_confined or "--strict-mcp-config" in command):
        carried.files["--mcp-config"] = json.dumps({"mcpServers": _with_moved_paths(servers, places)})
    return carried


def _claude_permissions(
    layers: dict[str, dict[str, Any]], places: _Places, *, is_trusted: bool
) -> dict[str, list[str]]:
    """Return the rules that wait for trust, and those that name the project by its absolute path."""
    carried: dict[str, list[str]] = {"allow": [], "ask": [], "deny": [], "additionalDirectories": []}
    for scope, layer in layers.items():
        is_projects = scope in ("project", "local")
        for kind, rules in carried.items():
            grants = kind not in ("ask", "deny")
            if is_projects and grants and not is_trusted:
                continue
            for rule in strings(table_at(layer, "permissions").get(kind)):
                if moved := _moved_rule(rule, places):
                    rules.append(moved)
                elif is_projects and grants:  # in which one slash stands for the project
                    rules.append(_FROM_PROJECT.sub(lambda match: f"{match[0]}{places.root}/", rule))
    return carried


def _moved_rule(rule: str, places: _Places) -> str | None:
    """Return a rule for the checkout, if it names a path in the project."""
    spelled_out = rule.replace("(~/", f"(/{Path.home()}/", 1)
    start, opening, rest = spelled_out.rpartition("(//")
    moved = f"{start}(/{places.moved('/' + rest)}" if opening else places.moved(rule)
    return moved if moved not in (rule, spelled_out) else None


def _claude_memory(project: Path) -> Path:
    folder, name = user_settings.claude_folder() / "projects", re.sub("[^a-zA-Z0-9]", "-", str(project))
    if len(name) > _LONGEST_NAME:
        name = next((each.name for each in folder.glob(f"{name[:_LONGEST_NAME]}-*")), name[:_LONGEST_NAME])
    return folder / name / "memory"


def _with_moved_paths(value: Any, places: _Places) -> Any:
    if isinstance(value, dict):
        return {key: _with_moved_paths(item, places) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_moved_paths(item, places) for item in value]
    return places.moved(value) if isinstance(value, str) else value


# Codex


def _codex(places: _Places) -> Carried:
    """Repeat the trust level of each folder, and the state of each of the project's hooks."""
    settings = user_settings.codex()
    projects, hooks = table_at(settings, "projects"), table_at(settings, "hooks", "state")
    levels = _moved_keys(projects, places)
    if inherited := table_at(projects, str(places.main)):
        levels.setdefault(str(places.copied_top), inherited)

    flags = ""
    for setting, value in (("projects", levels), ("hooks.state", _moved_keys(hooks, places))):
        if value:
            flags += " -c " + shlex.quote(f"{setting}={_toml(value)}")
    return Carried(flags=flags)


def _moved_keys(by_path: dict[str, Any], places: _Places) -> dict[str, Any]:
    return {places.moved(path): value for path, value in by_path.items() if places.moved(path) != path}


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


# Gemini CLI


def _gemini(places: _Places) -> Carried:
    carried = Carried()
    variable, is_trusted = "GEMINI_CLI_TRUST_WORKSPACE", _gemini_trusts(places.workspace)
    asks = table_at(user_settings.gemini(), "security", "folderTrust").get("enabled", True)
    if asks and variable not in os.environ and is_trusted != _gemini_trusts(places.root):
        carried.env[variable] = json.dumps(is_trusted)
    if memory := user_settings.gemini_memory(places.workspace).strip():
        carried.instructions = f"\n# Your private memory of this project\n\n{fenced(memory)}\n"
    return carried


def _gemini_trusts(folder: Path) -> bool:
    """The longest rule that covers a folder decides."""
    is_trusted = False
    for path, level in sorted(user_settings.gemini_trusted_folders().items(), key=lambda rule: len(rule[0])):
        covered = Path(path).parent if level == "TRUST_PARENT" else Path(path)
        if folder.is_relative_to(covered.resolve()):
            is_trusted = level in ("TRUST_FOLDER", "TRUST_PARENT")
    return is_trusted
