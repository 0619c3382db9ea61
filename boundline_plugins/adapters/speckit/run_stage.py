"""The stage `run`: each open task through the host's worker, and a tick once the host has passed it."""

import posixpath
from pathlib import Path

from boundline_core.api import Lease
from boundline_plugins._shared.text.wording import count, gist, some
from boundline_plugins.adapters.speckit import features, tasks
from boundline_plugins.adapters.speckit.answers import Message, Stop, answer
from boundline_plugins.adapters.speckit.drafts import Drafter
from boundline_plugins.adapters.speckit.plan_stage import read_tasks, unread
from boundline_plugins.adapters.speckit.tasks import Tasks, key_of


class _Checklist:
    """The boxes of `tasks.md` as they ought to be, by their tasks' keys. A feature may have no such file."""

    def __init__(self, root: Path, path: str | None) -> None:
        self._root, self._path = root, path
        self.boxes: dict[str, bool] = {}

    def read(self) -> Tasks:
        return read_tasks(self._root, self._path) if self._path else Tasks([], [], [])

    def load(self, steps: list[Message]) -> None:
        """Take the boxes from the file, except where the host's steps say otherwise."""
        self.boxes = {task.key: task.done for task in self.read().all}
        for step in steps:
            if step["outcome"] == "returned":
                self.boxes[key_of(step["intent"])] = False
            elif step["outcome"] == "passed" and step["changed"]:
                self.boxes[key_of(step["intent"])] = True

    def write(self) -> None:
        if self._path:
            tasks.set_boxes(self._root / self._path, self.read(), self.boxes)


def implement(root: Path, setting: str | None, context: Message, lease: Lease) -> Message:
    """Run the open steps. The host undoes a worker's edits to tasks.md, so a tick there is a person's."""
    status = lease.status()
    steps, is_ours = status["steps"], status["planned_by"] == "adapter"
    feature = features.chosen(root, setting)
    if not feature:  # the pointer may have moved on to a later goal's
        feature = posixpath.dirname(steps[-1]["documents"][0]) if is_ours else features.pointed_at(root)
    path = f"{feature}/tasks.md" if feature and (is_ours or (root / feature / "tasks.md").exists()) else None
    checklist = _Checklist(root, path)
    if is_ours:
        drafter = Drafter(root, lease, status["worker_problem"])
        drafter.take_answers(str(feature), context)
        _require_same_tasks(path, checklist.read(), status)
        drafter.require_answers(str(feature))
    checklist.load(steps)
    for step in steps:
        is_passed = step["outcome"] == "passed"
        while not is_passed:
            is_passed = _attempt(key_of(step["intent"]), checklist, lease, status["worker_problem"])

    keys = [key_of(step["intent"]) for step in steps]
    idle = [gist(key, 40) for key in keys if not checklist.boxes.get(key)]
    checklist.boxes |= dict.fromkeys(keys, True)
    checklist.write()
    warnings = [f"No file was changed for {some(idle, 10)}."] if idle else []
    summary = f"{count(len(steps), 'step')} passed."
    if path:
        found = checklist.read()
        warnings += unread(path, found)
        summary += f" {path} has {count(len(found.open), 'open task')}."
    return answer("succeeded", summary, artifacts=[path] if path else [], warnings=warnings)


def _attempt(key: str, checklist: _Checklist, lease: Lease, worker_problem: Message | None) -> bool:
    """Make one attempt at a task, and return whether it passed. A ticked task is only verified."""
    checklist.write()
    is_ticked = checklist.boxes.get(key)
    if worker_problem and not is_ticked:
        message = f"There is no worker for the tasks. {worker_problem['message']}"
        raise Stop(message, worker_problem["next_command"])
    lease.next()
    if not is_ticked:
        lease.work()
        checklist.write()  # a task may name tasks.md, and its worker still may not tick
    verdict = lease.verify(retry_if_unchanged=not is_ticked)
    # A step that twice changed nothing has only broken nothing, so its box waits until the last has passed.
    checklist.boxes[key] = verdict["passed"] and bool(is_ticked or verdict["changed"])
    return bool(verdict["passed"])


def _require_same_tasks(path: str | None, found: Tasks, status: Message) -> None:
    """Stop if a task was added, or removed or reworded before it passed, or reopened after it was ticked."""
    planned = {step["intent"] for step in status["steps"] if step["outcome"] != "passed"}
    passed = [step for step in status["steps"] if step["outcome"] == "passed"]
    ticked = passed if status["wrote_since_pass"] else passed[:-1]
    may_be_open = {key_of(step["intent"]) for step in passed if not step["changed"] or step not in ticked}
    differing = []
    for task in found.open:
        if task.intent not in planned and task.key not in may_be_open:
            differing.append(task.key)
    listed = {task.intent for task in found.all}
    differing += map(key_of, sorted(planned - listed))
    if differing:
        names = some([gist(key, 40) for key in dict.fromkeys(differing)])
        raise Stop(f"{path or 'The feature'} has changed since it was planned: {names}.", "boundline plan")
