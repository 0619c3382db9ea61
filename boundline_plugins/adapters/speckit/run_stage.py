"""The stage `run`: each open task through the host's worker, and a tick once the host has passed it."""

from pathlib import Path

from boundline_core.api import Lease
from boundline_plugins._shared.wording import count, gist, some
from boundline_plugins.adapters.speckit import features, tasks
from boundline_plugins.adapters.speckit.answers import Message, Stop, answer
from boundline_plugins.adapters.speckit.plan_stage import read_tasks, require_answers, unread
from boundline_plugins.adapters.speckit.tasks import Tasks, key_of


def implement(root: Path, setting: str | None, lease: Lease) -> Message:
    """The host takes back what a worker does to tasks.md, so a tick that is found there is a person's."""
    status, feature = lease.status(), features.active(root, setting)
    steps, is_ours = status["steps"], status["planned_by"] == "adapter"
    path = f"{feature}/tasks.md" if feature and (is_ours or (root / feature / "tasks.md").exists()) else None

    def read() -> Tasks:
        return read_tasks(root, path) if path else Tasks([], [], [])

    def write() -> None:
        if path:
            tasks.set_boxes(root / path, read(), boxes)

    if is_ours:
        _require_same_tasks(path, read(), status)
        for name in ("spec", "plan", "tasks"):
            require_answers(root, f"{feature}/{name}.md")
    boxes = {task.key: task.done for task in read().all}
    for step in steps:
        if step["outcome"] == "returned" or (step["outcome"] == "passed" and step["changed"]):
            boxes[key_of(step["intent"])] = step["outcome"] == "passed"
    for step in steps:
        key = key_of(step["intent"])
        while step["outcome"] != "passed":
            write()
            if (problem := status["worker_problem"]) and not boxes.get(key):
                raise Stop(f"There is no worker for the tasks. {problem['message']}", problem["next_command"])
            lease.next()
            if not boxes.get(key):
                lease.work()
                write()  # a task may name tasks.md, and its worker still may not tick
            verdict = lease.verify()
            step |= {"outcome": "passed" if verdict["passed"] else "rejected", "changed": verdict["changed"]}
            # A step that changed nothing has only broken nothing, so its box waits until the last has passed.
            boxes[key] = verdict["passed"] and bool(boxes.get(key) or verdict["changed"])
    keys = [key_of(step["intent"]) for step in steps]
    idle = [gist(key, 40) for key in keys if not boxes.get(key)]
    boxes |= dict.fromkeys(keys, True)
    write()
    warnings = [f"No file was changed for {some(idle, 10)}."] if idle else []
    summary = f"{count(len(steps), 'step')} passed."
    if path:
        found = read()
        warnings += unread(path, found)
        summary += f" {path} has {count(len(found.open), 'open task')}."
    return answer("succeeded", summary, artifacts=[path] if path else [], warnings=warnings)


def _require_same_tasks(path: str | None, found: Tasks, status: Message) -> None:
    """Stop if a task was added, or removed or reworded before it passed, or reopened after it was ticked."""
    steps, listed = status["steps"], {task.intent: task for task in found.all}
    planned = {step["intent"] for step in steps if step["outcome"] != "passed"}
    passed = [step for step in steps if step["outcome"] == "passed"]
    ticked = passed if status["wrote_since_pass"] else passed[:-1]
    may_be_open = {key_of(step["intent"]) for step in passed if not step["changed"] or step not in ticked}
    differing = [
        task.key for task in found.open if task.intent not in planned and task.key not in may_be_open
    ]
    differing += [key_of(intent) for intent in sorted(planned) if intent not in listed]
    if differing:
        names = some([gist(key, 40) for key in dict.fromkeys(differing)])
        raise Stop(f"{path or 'The feature'} has changed since it was planned: {names}.", "boundline plan")
