"""Programs that stand in for the coding agents. They print the agents' own kinds of events."""

import json
import shutil
import sys
from pathlib import Path

AGENTS = ("claude", "codex", "gemini", "opencode")
CONVERSATION = "7f4e96da-fa71-4019-a70d-efe8fa1810fd"

_PROGRAM = """\
#!{python} -S
import json, os, sys, time
from pathlib import Path

log = Path({log!r})
task = sys.stdin.read()
with log.open("a") as file:
    print(json.dumps(dict(argv=sys.argv[1:], task=task, env=dict(os.environ), cwd=os.getcwd())), file=file)
turns = {turns!r}
exec(turns[min(len(log.read_text().splitlines()), len(turns)) - 1])
"""


def without_agents(project):
    """Leave on the PATH only what a run needs, so that no agent of this machine's can be found."""
    (folder := project.home / "bin").mkdir()
    for name in ("bash", "git", "grep", "sh", "cat", "sleep", "touch"):
        (folder / name).symlink_to(shutil.which(name))
    project.env["PATH"] = f"{folder}:{project.env['PATH'].partition(':')[0]}:{Path(sys.executable).parent}"


def stand_in(project, name, *turns):
    """Install a program that runs one piece of Python each time it is started, and then repeats the last."""
    program, log = project.home / "bin" / name, project.home / f"{name}.log"
    log.write_text("")
    program.write_text(_PROGRAM.format(python=sys.executable, log=str(log), turns=turns))
    program.chmod(0o755)


def starts(project, name):
    return [json.loads(line) for line in (project.home / f"{name}.log").read_text().splitlines()]


def prints(*events):
    lines = [each if isinstance(each, str) else json.dumps(each) for each in events]
    return f"\nprint(*{lines!r}, sep='\\n', flush=True)\n"


def session(name, words="Done."):
    """One edit and these words, for 1,800 tokens in, of which 300 were cached, and 200 out."""
    return prints(*_SESSIONS[name](words))


def claude_acts(number, tokens=900):
    tool = {"type": "tool_use", "name": "Write", "input": {"file_path": "calc.py", "content": "..."}}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    return {"type": "assistant", "message": {"id": f"m{number}", "content": [tool], "usage": usage}}


def _claude(words):
    usage = {"input_tokens": 1500, "cache_read_input_tokens": 300, "output_tokens": 200}
    yield {"type": "system", "subtype": "init", "model": "claude-scripted", "session_id": CONVERSATION}
    yield claude_acts(1)
    yield {"type": "user", "message": {"content": [{"type": "tool_result"}]}}
    yield {"type": "result", "is_error": False, "result": words, "usage": usage, "total_cost_usd": 0.25}


def _codex(words):
    change = {
        "type": "file_change",
        "changes": [{"path": "calc.py", "kind": "update"}],
        "status": "completed",
    }
    usage = {"input_tokens": 1800, "cached_input_tokens": 300, "output_tokens": 200}
    yield {"type": "thread.started", "thread_id": CONVERSATION}
    yield {"type": "item.completed", "item": {"type": "error", "message": "Model metadata not found."}}
    yield {"type": "item.completed", "item": change}
    yield {"type": "item.completed", "item": {"type": "agent_message", "text": words}}
    yield {"type": "turn.completed", "usage": usage}


def _gemini(words):
    stats = {"total_tokens": 2000, "input_tokens": 1800, "output_tokens": 150, "cached": 300}
    yield {"type": "init", "model": "scripted", "session_id": CONVERSATION}
    yield {"type": "message", "role": "assistant", "content": "I will edit it.", "delta": True}
    yield {"type": "tool_use", "tool_name": "write_file", "parameters": {"file_path": "calc.py"}}
    yield {"type": "tool_result", "status": "success"}
    for piece in (words[:3], words[3:]):
        yield {"type": "message", "role": "assistant", "content": piece, "delta": True}
    yield {"type": "result", "status": "success", "stats": stats}


def _opencode(words):
    tokens = {"input": 750, "output": 60, "reasoning": 40, "cache": {"read": 150, "write": 0}}
    state = {"status": "completed", "input": {"filePath": "calc.py"}}
    yield {"type": "step_start", "sessionID": CONVERSATION}
    yield {"type": "tool_use", "part": {"tool": "write", "state": state}}
    yield {"type": "step_finish", "part": {"id": "1", "reason": "tool-calls", "tokens": tokens, "cost": 0}}
    yield {"type": "text", "part": {"text": words}}
    yield {"type": "step_finish", "part": {"id": "2", "reason": "stop", "tokens": tokens, "cost": 0}}


_SESSIONS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}
