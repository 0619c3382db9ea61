"""What a model is shown of a command's answer: no more than it can use, and what to call next."""

import itertools
import json
import re
from collections.abc import Iterable
from typing import Any

from boundline_core.api import BoundlineError
from boundline_plugins.commands.mcp.jobs import Answer

MOST_CHARACTERS, MOST_ITEMS = 60_000, 50
_LEAST_SHARE = 200  # characters; a shorter piece of a text says nothing

NO_SESSION: Answer = {"state": "uninitialized", "next": "Call boundline_goal."}
ELSEWHERE: Answer = {
    "state": "working",
    "next": "A command from elsewhere holds the workspace. Edit nothing, and call boundline_wait.",
}

_TOOLS = ("goal", "plan", "run", "status", "next", "inspect", "check", "diff")
_SESSION = (
    "session",
    "goal",
    "state",
    "reason",
    "summary",
    "worker",
    "proof",
    "extent",
    "test_strength",
    "evidence",
    "branch",
    "waiting",
)
_FINDING = ("severity", "guardian", "message", "path", "line", "fix", "detail", "command")
_AFTER_ERROR = {
    "workspace_locked": ELSEWHERE["next"],
    "workspace_missing": NO_SESSION["next"],
    "goal_missing": "Call boundline_goal, without `update`.",
}


def session(status: Answer) -> Answer:
    view = {key: clipped(value, 4000) for key, value in _some_of(status, _SESSION).items()}
    if summary := view.get("summary"):  # it was written for the operator, at a command line
        summary = re.sub(r"^You (?=approved|rejected|will always)", "The person ", summary)
        view["summary"] = summary.partition("\n")[0] if status["task"] else summary
    unpassed = next((n for n, step in enumerate(status["steps"]) if step["outcome"] != "passed"), 0)
    steps = status["steps"][max(0, unpassed - MOST_ITEMS // 2) :]
    view |= listed("steps", [_some_of(step, ("number", "intent", "outcome", "attempts")) for step in steps])
    view |= _findings(status)
    view |= listed("changed", status["changed"]) | listed("proven_by", status["proven_by"])
    view |= listed("unlanded", status["unlanded"])
    return {**view, **_some_of(status, ["task"]), "next": advice(status)}


def advice(status: Answer) -> str:
    if status["task"]:
        return "Do the task by editing the files. Then call boundline_verify."
    if status["waiting"]:
        return (
            "Only the person can answer this. Show them the question, and have them type `boundline approve` "
            "or `boundline reject` in their own terminal. Then call boundline_run."
        )
    if status["state"] == "completed" and status["branch"]:
        return (
            f"The work was verified, and its proof is `{status['proof']}`. Tell the person so, in that word, "
            f"and that it is on the branch {status['branch']}."
        )
    if status["state"] == "completed":
        return (
            f"The work was verified, and its proof is `{status['proof']}`. Tell the person so, in that word. "
            "It covers no later edit."
        )
    if status["state"] == "goal_captured":
        return "Edit nothing yet. Call boundline_run, or first boundline_plan if the work has several steps."
    if status["reason"] == "tree_changed":
        return "The edits since the work was completed are not accepted. Fix them, and call boundline_verify."
    if status["next_command"] == "boundline land":
        return "Nothing has landed. Tell the person why. Once they have dealt with that, call boundline_run."
    if status["reason"] == "attempts_exhausted":
        return "The attempts are spent. Tell the person why. If they want more, call boundline_run."
    # A command with a flag may loosen a bound, and that is for the person.
    return _call_for(status["next_command"]) or (
        f"Only the person can let it go on, with `{status['next_command']}`. Then call boundline_status."
    )


def verdict(checked: Answer) -> Answer:
    view = _some_of(checked, ("passed", "proof", "test_strength", "base"))
    if extent := "; ".join(each["summary"] for each in checked.get("measurements", ()) if each["summary"]):
        view["extent"] = clipped(extent, 4000)
    view |= listed("proven_by", checked["proven_by"]) | _findings(checked)
    if checked["passed"] and checked["proof"] == "unverified":
        view["note"] = "No check has tested a change, so this does not show that anything works."
    return view


def refusal(error: BoundlineError) -> str:
    step = _AFTER_ERROR.get(error.code) or _call_for(error.next_command)
    return f"{error} ({error.code}) {step or f'In a terminal, the next step would be: {error.next_command}'}"


def timeline(answer: Answer, last: int) -> Answer:
    """With room for each event, so that only their texts are cut."""
    events = answer["events"][-last:]
    return answer | {"events": clipped(events, max(MOST_CHARACTERS, _LEAST_SHARE * len(events)))}


def clipped(value: Any, most: int = MOST_CHARACTERS) -> Any:
    """JSON data of about `most` characters. Long parts share what short ones leave; of many, the last go."""
    if isinstance(value, str) and len(value) > most:
        return f"{value[:most]}\n[{len(value) - most:,} more characters]"
    if not isinstance(value, list | dict):
        return value
    parts = list(value.items()) if isinstance(value, dict) else value
    sizes = [len(json.dumps(part)) for part in parts]
    share, kept = _share(sizes, most), len(parts)
    if share < _LEAST_SHARE and kept > MOST_ITEMS:
        share = max(_LEAST_SHARE, most // MOST_ITEMS)
        kept = sum(total <= most for total in itertools.accumulate(min(size, share) for size in sizes))
    share = max(_LEAST_SHARE, share)
    rest = [f"[{len(parts) - kept:,} more]"] if kept < len(parts) else []
    if isinstance(value, dict):
        return {key: clipped(item, share) for key, item in parts[:kept]} | dict.fromkeys(rest)
    return [clipped(item, share) for item in parts[:kept]] + rest


def listed(key: str, items: list[Any]) -> Answer:
    parts = {key: clipped(items[:MOST_ITEMS]), f"more_{key}": max(0, len(items) - MOST_ITEMS)}
    return {key: value for key, value in parts.items() if value}


def _share(sizes: list[int], most: int) -> int:
    """The size to which the largest must be cut, for all to fit in `most`."""
    room = most
    for before, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - before)):
            return share
        room -= size
    return most


def _call_for(command: str) -> str | None:
    plain = re.fullmatch(r'boundline (\w+)(?: "[^"]*")?', command)
    return f"Call boundline_{plain[1]}." if plain and plain[1] in _TOOLS else None


def _findings(answer: Answer) -> Answer:
    found = [_some_of(each, _FINDING) for each in answer["findings"] if each["severity"] != "observation"]
    return listed("findings", found)


def _some_of(data: Answer, keys: Iterable[str]) -> Answer:
    return {key: data[key] for key in keys if data.get(key) not in (None, "", [])}
