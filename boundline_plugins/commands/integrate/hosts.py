"""The coding agents and editors, and where each keeps a project's servers and hooks."""

import re
from collections.abc import Mapping
from typing import Any

import attrs
import click

SERVER = "boundline"
LONGEST_SECONDS = 3600  # a verdict may run the tests on three trees


@attrs.frozen(kw_only=True)
class Hooks:
    """How a host's settings name the two hooks: one for the user's message, and one for the stop."""

    file: str
    local_file: str | None = None  # for settings that are not committed
    prompt_event: str = "UserPromptSubmit"
    stop_event: str = "Stop"
    is_grouped: bool = True  # an event lists groups of hooks, and not the hooks themselves
    ticks_per_second: int = 1  # the unit of `timeout`
    stop_fields: Mapping[str, Any] = attrs.Factory(dict)
    header: Mapping[str, Any] = attrs.Factory(dict)  # what the file must hold beside its hooks

    @property
    def files(self) -> list[str]:
        return [self.file, self.local_file] if self.local_file else [self.file]


@attrs.frozen(kw_only=True)
class Host:
    name: str
    title: str
    file: str
    key: str  # of the table of servers
    fields: Mapping[str, Any]  # of an entry, beside its command
    hooks: Hooks
    allows_comments: bool = False
    folder_variable: str | None = None  # what it expands to the project's folder
    first_use: str


CLAUDE = Host(
    name="claude",
    title="Claude Code",
    file=".mcp.json",
    key="mcpServers",
    fields={"type": "stdio"},
    hooks=Hooks(file=".claude/settings.json", local_file=".claude/settings.local.json"),
    first_use="Start Claude Code anew in this folder, and approve the server when it asks.",
)
CODEX = Host(
    name="codex",
    title="Codex",
    file=".codex/config.toml",
    key="mcp_servers",
    fields={"tool_timeout_sec": LONGEST_SECONDS},
    hooks=Hooks(file=".codex/hooks.json"),
    first_use="Start Codex anew in this folder, trust the project, and approve both hooks with /hooks.",
)
GEMINI = Host(
    name="gemini",
    title="Gemini CLI",
    file=".gemini/settings.json",
    key="mcpServers",
    fields={"timeout": LONGEST_SECONDS * 1000},
    hooks=Hooks(
        file=".gemini/settings.json",
        prompt_event="BeforeAgent",
        stop_event="AfterAgent",
        ticks_per_second=1000,
    ),
    allows_comments=True,
    first_use="Start Gemini CLI anew in this folder. It reads this file only in a folder that you trust.",
)
CURSOR = Host(
    name="cursor",
    title="Cursor",
    file=".cursor/mcp.json",
    key="mcpServers",
    fields={"type": "stdio"},
    hooks=Hooks(
        file=".cursor/hooks.json",
        prompt_event="beforeSubmitPrompt",
        stop_event="stop",
        is_grouped=False,
        stop_fields={"loop_limit": None},  # its own limit is for a whole conversation, and ours for a turn
        header={"version": 1},
    ),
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
    hooks=Hooks(file=".github/hooks/boundline.json", is_grouped=False),
    allows_comments=True,
    folder_variable="${workspaceFolder}",
    first_use="Open this folder in VS Code, and trust the server when it asks.",
)
_SPELLINGS = {
    **dict.fromkeys(["claude", "claudecode"], CLAUDE),
    **dict.fromkeys(["codex", "codexcli", "openaicodex"], CODEX),
    **dict.fromkeys(["gemini", "geminicli"], GEMINI),
    "cursor": CURSOR,
    **dict.fromkeys(["vscode", "visualstudiocode", "code"], VSCODE),
}


def host_named(word: str) -> Host:
    if host := _SPELLINGS.get(re.sub(r"[\s_-]", "", word.lower())):
        return host
    message = f"There is no host named {word!r}. Choose claude, codex, gemini, cursor or vscode."
    raise click.UsageError(message, click.get_current_context())
