"""Reading the user's own settings for each agent. A repository's could name any secret, so they name none."""

import contextlib
import json
import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

from boundline_plugins._shared.environments.documents import table_at

_STRING_OR_EXTRA = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[]}])', re.DOTALL)
_MANAGED = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


def claude_variables(root: Path) -> dict[str, Any]:
    """The environment as Claude Code sees it, with what its settings add.

    The project's count too, as only its fixed switches are looked up here.
    """
    variables: dict[str, Any] = dict(os.environ)
    for settings in claude_settings(root).values():
        variables |= table_at(settings, "env")
    return variables


def claude_folder() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", "~/.claude")


def claude_settings(root: Path) -> dict[str, dict[str, Any]]:
    """Its settings in this folder by their scope, the weakest first."""
    files = {
        "user": claude_folder() / "settings.json",
        "project": root / ".claude/settings.json",
        "local": root / ".claude/settings.local.json",
        "managed": Path(_MANAGED, "managed-settings.json"),
    }
    return {scope: _json(_text(file)) for scope, file in files.items()}


def claude_state() -> dict[str, Any]:
    """What it has noted of each project, such as the user's trust and their own MCP servers."""
    return _json(_text(_folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json"))


def codex() -> dict[str, Any]:
    """Its settings, with those of the chosen profile on top."""
    settings: dict[str, Any] = {}
    for file in (Path("/etc/codex/config.toml"), _folder("CODEX_HOME", "~/.codex") / "config.toml"):
        with contextlib.suppress(tomllib.TOMLDecodeError):  # Codex itself will say what is wrong
            settings = _merged(settings, tomllib.loads(_text(file)))
    return settings | table_at(settings, "profiles", str(settings.get("profile")))


def gemini() -> dict[str, Any]:
    return _json(_text(_gemini_folder() / "settings.json"))


def gemini_trusted_folders() -> dict[str, Any]:
    named = os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
    return _json(_text(Path(named) if named else _gemini_folder() / "trustedFolders.json"))


def gemini_memory(project: Path) -> str:
    name = table_at(_json(_text(_gemini_folder() / "projects.json")), "projects").get(str(project))
    return _text(_gemini_folder() / f"tmp/{name}/memory/MEMORY.md") if name else ""


def _gemini_folder() -> Path:
    return _folder("GEMINI_CLI_HOME", "~") / ".gemini"


def opencode() -> dict[str, Any]:
    folder = _folder("XDG_CONFIG_HOME", "~/.config") / "opencode"
    files = [folder / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
    if named := os.environ.get("OPENCODE_CONFIG"):
        files.append(Path(named))
    settings: dict[str, Any] = {}
    for text in (*map(_text, files), os.environ.get("OPENCODE_CONFIG_CONTENT", "")):
        settings = _merged(settings, _json(text))
    return settings


def opencode_catalog() -> dict[str, Any]:
    """The providers that OpenCode knows, as it last fetched them."""
    with contextlib.suppress(ValueError):
        return table_at(json.loads(_text(_folder("XDG_CACHE_HOME", "~/.cache") / "opencode/models.json")))
    return {}


def default_model(agent: str) -> str:
    """The model that Codex is set to. It is the one agent that tells neither its model nor its cost."""
    model = codex().get("model") if agent == "codex" else None
    return model if isinstance(model, str) else ""


def strings(value: Any) -> list[str]:
    """The strings in a list, or none if it is anything else."""
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        return file.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def _json(text: str) -> dict[str, Any]:
    """Parse a JSON object, which may have comments and trailing commas."""
    for _ in ("comments", "the commas that stood before them"):
        text = _STRING_OR_EXTRA.sub(lambda match: match[1] or "", text)
    with contextlib.suppress(ValueError):
        return table_at(json.loads(text))
    return {}


def _merged(low: dict[str, Any], high: dict[str, Any]) -> dict[str, Any]:
    merged = low | high
    for key in low.keys() & high.keys():
        if isinstance(low[key], dict) and isinstance(high[key], dict):
            merged[key] = _merged(low[key], high[key])
    return merged
