"""The coding agents and editors, and where each keeps a project's servers."""

import re
from collections.abc import Mapping
from typing import Any

import attrs
import click

SERVER = "boundline"
LONGEST_SECONDS = 3600  # a verdict may run the tests on three trees


@attrs.frozen(kw_only=True)
class Host:
    name: str
    title: str
    file: str
    key: str  # of the table of servers
    fields: Mapping[str, Any]  # of an entry, beside its command
    allows_comments: bool = False
    folder_variable: str | None = None  # what it expands to the project's folder
    first_use: str


CLAUDE = Host(
    name="claude",
    title="Claude Code",
    file=".mcp.json",
    key="mcpServers",
    fields={"type": "stdio"},
    first_use="Start Claude Code anew in this folder, and approve the server when it asks.",
)
CODEX = Host(
    name="codex",
    title="Codex",
    file=".codex/config.toml",
    key="mcp_servers",
    fields={"tool_timeout_sec": LONGEST_SECONDS},
    first_use="Start Codex anew in this folder. It reads this file only in a project that you trust.",
)
CURSOR = Host(
    name="cursor",
    title="Cursor",
    file=".cursor/mcp.json",
    key="mcpServers",
    fields={"type": "stdio"},
    allows_comments=True,
    folder_variable="${workspaceFolder}",
    first_use="Open this folder in Cursor, and switch the server on in its MCP settings.",
)
VSCODE = Host(
    name="vscode",
    title="VS Code",
    file=".vscode/mcp.json",
    key="servers",
    fields={"type": "stdio"},
    allows_comments=True,
    folder_variable="${workspaceFolder}",
    first_use="Open this folder in VS Code, and trust the server when it asks.",
)
_SPELLINGS = {
    **dict.fromkeys(["claude", "claudecode"], CLAUDE),
    **dict.fromkeys(["codex", "codexcli", "openaicodex"], CODEX),
    "cursor": CURSOR,
    **dict.fromkeys(["vscode", "visualstudiocode", "code"], VSCODE),
}


def host_named(word: str) -> Host:
    if host := _SPELLINGS.get(re.sub(r"[\s_-]", "", word.lower())):
        return host
    message = f"There is no host named {word!r}. Choose claude, codex, cursor or vscode."
    raise click.UsageError(message, click.get_current_context())
