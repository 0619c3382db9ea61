"""What Claude Code tells a hook, and which workspace it means."""

import json
import os
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import BoundlineError, Git, Workspace, parse, workspace_folder

_AGAIN = "boundline integrate claude"
_EDITING = ("subagent", "workflow", "teammate")  # a shell or a monitor, such as a dev server, may never end
_UNDER_WAY = ("running", "pending")


@attrs.frozen(kw_only=True)
class HookInput:
    hook_event_name: str
    session_id: str = ""
    cwd: str = ""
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


def read_input(raw: bytes) -> HookInput:
    try:
        data = json.loads(raw)
    except (ValueError, RecursionError) as error:
        message = f"The hook's input is not JSON: {error}."
        raise BoundlineError(message, code="input_invalid", next_command=_AGAIN) from None
    if isinstance(data, dict):
        data = {key: data[key] for key in attrs.fields_dict(HookInput) if data.get(key) is not None}
    return parse(data, HookInput, origin="The hook's input", next_command=_AGAIN)


def workspace_of(event: HookInput) -> Workspace:
    """Open the project's folder, wherever Claude has moved to, unless that is another worktree of it."""
    here = event.cwd if event.cwd and Path(event.cwd).is_dir() else "."
    if not (project := workspace_folder() or os.environ.get("CLAUDE_PROJECT_DIR")):
        os.chdir(here)
        return Workspace()
    match _locate(project), _locate(here):
        case [repository, top, prefix], [same, other, _] if same == repository and other != top:
            return Workspace(Path(other, prefix))
    return Workspace(project)


def _locate(folder: str) -> list[str]:
    """Return the repository, the top of the working tree, and the way from there to `folder`."""
    asked = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel", "--show-prefix"]
    return os.fsdecode(Git(Path(folder)).output(*asked) or b"").splitlines()
