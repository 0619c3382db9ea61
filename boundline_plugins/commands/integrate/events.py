"""What a host tells a hook, and which workspace it means."""

import json
import os
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import BoundlineError, Git, Workspace, parse, workspace_folder
from boundline_plugins.commands.integrate.hosts import CLAUDE, Host

_EDITING = ("subagent", "workflow", "teammate")  # a shell or a monitor, such as a dev server, may never end
_UNDER_WAY = ("running", "pending")
_OTHER_NAMES = {
    "conversation_id": "session_id",  # Cursor
    "sessionId": "session_id",  # VS Code
    "hookEventName": "hook_event_name",
}


@attrs.frozen(kw_only=True)
class HookInput:
    hook_event_name: str
    session_id: str = ""
    cwd: str = ""
    prompt: str = ""
    agent_id: str = ""  # the event is a subagent's
    status: str = "completed"  # Cursor also calls the hook for a turn that was aborted, or failed
    stop_hook_active: bool = False  # the turn goes on because some Stop hook blocked
    background_tasks: Any = None  # a list of tables, of which only two fields matter

    @property
    def is_still_editing(self) -> bool:
        """Whether an agent works on in the background. Claude is woken when it ends, and stops again."""
        tasks = self.background_tasks if isinstance(self.background_tasks, list) else []
        for task in tasks:
            match task:
                case {"type": kind} if kind in _EDITING and task.get("status", "running") in _UNDER_WAY:
                    return True
        return False


def read_input(raw: bytes, host: Host) -> HookInput:
    again = f"boundline integrate {host.name}"
    try:
        data = json.loads(raw)
    except (ValueError, RecursionError) as error:
        message = f"The hook's input is not JSON: {error}."
        raise BoundlineError(message, code="input_invalid", next_command=again) from None
    if isinstance(data, dict):
        data |= {name: data[other] for other, name in _OTHER_NAMES.items() if other in data}
        data = {key: data[key] for key in attrs.fields_dict(HookInput) if data.get(key) is not None}
    return parse(data, HookInput, origin="The hook's input", next_command=again)


def workspace_of(event: HookInput, host: Host) -> Workspace:
    """Open the project's folder, wherever the agent has moved to, unless that is another worktree of it."""
    here = event.cwd if event.cwd and Path(event.cwd).is_dir() else "."
    if not (project := workspace_folder() or _project_folder(host, here)):
        os.chdir(here)
        return Workspace()
    match _locate(project), _locate(here):
        case [repository, top, prefix], [same, other, _] if same == repository and other != top:
            return Workspace(Path(other, prefix))
    return Workspace(project)


def _project_folder(host: Host, here: str) -> str | None:
    """Claude Code names the project. For another host it is the nearest folder that has its hooks' file."""
    if host is CLAUDE:
        return os.environ.get("CLAUDE_PROJECT_DIR")
    start = Path(here).resolve()
    for folder in (start, *start.parents):
        if (folder / host.hooks.file).exists():
            return str(folder)
        if (folder / ".git").exists():  # a file above the repository holds personal settings
            break
    return None


def _locate(folder: str) -> list[str]:
    """Return the repository, the top of the working tree, and the way from there to `folder`."""
    asked = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel", "--show-prefix"]
    return os.fsdecode(Git(Path(folder)).output(*asked) or b"").splitlines()
