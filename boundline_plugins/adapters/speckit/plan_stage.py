"""The stage `plan`: the feature's open tasks as steps, once its documents are there and settled."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import Lease
from boundline_plugins._shared.prompts.focus import words
from boundline_plugins._shared.text.wording import count, gist, some
from boundline_plugins.adapters.speckit import documents, features, kit, tasks
from boundline_plugins.adapters.speckit.answers import Message, Stop, answer
from boundline_plugins.adapters.speckit.documents import CONSTITUTION
from boundline_plugins.adapters.speckit.drafts import NAMES, Drafter
from boundline_plugins.adapters.speckit.tasks import Tasks

MOST_TASKS = 1000


class Planner:
    def __init__(self, root: Path, context: Message, lease: Lease) -> None:
        self._root, self._context = root, context
        self._drafter = Drafter(root, lease, lease.status()["worker_problem"])

    def plan(self, setting: str | None) -> Message:
        root, drafter = self._root, self._drafter
        feature = features.chosen(root, setting) or self._active_or_new()
        constitution = [] if drafter.why_unwritten(CONSTITUTION) else [CONSTITUTION]
        paths: list[str] = []
        is_given = not drafter.why_unwritten(f"{feature}/spec.md")
        drafter.take_answers(feature, self._context)
        drafter.require_answers(feature)
        for name in NAMES:
            drafter.draft(feature, name, [*paths, *constitution])
            paths.append(f"{feature}/{name}.md")
            drafter.require_answers(feature)
        spec, plan, path = paths
        found = read_tasks(root, path)
        if not found.open:
            raise _nothing_open(path, found, setting)
        if len(found.open) > MOST_TASKS:
            raise Stop(f"{path} has over {MOST_TASKS:,} open tasks. Split the feature.")
        background = [spec, plan, *constitution]
        steps = [
            {
                "id": task.id,
                "intent": task.intent,
                "files": tasks.paths_in(task, root),
                "documents": background if task.id else [*background, path],  # its section explains it
            }
            for task in found.open
        ]
        plan_file = self._context["plan_file"]
        (root / plan_file).write_text(json.dumps({"version": 1, "steps": steps}), "utf-8")
        summary = (
            f"The work is the feature {Path(feature).name}: "
            f"{path} has {count(len(steps), 'open task')}, of {len(found.all):,}."
        )
        warnings = [*unread(path, found), *self._open_checklists(feature)]
        if is_given and words(self._context["goal"]).isdisjoint(words(f"{feature} {_title(root, spec)}")):
            summary += " The goal did not choose it, and may not be met."
            warnings.append(f"The goal does not choose the work: these are the tasks of {feature}.")
        return answer("succeeded", summary, artifacts=[*paths, plan_file], warnings=warnings)

    def _active_or_new(self) -> str:
        """Return Spec Kit's active feature or, if it is finished and the goal is a new one, start another."""
        root = self._root
        feature = features.pointed_at(root)
        if feature and (self._context["steps"] or not _is_finished(root, feature)):
            return feature
        if not feature:
            _require_none_under_way(root)
        self._drafter.require_worker("The goal needs a new feature, and there is no worker to draft it")
        return kit.create_feature(root, self._context["goal"])

    def _open_checklists(self, feature: str) -> Iterator[str]:
        for file in sorted((self._root / feature).glob("checklists/*.md")):
            path = f"{feature}/checklists/{file.name}"
            if items := tasks.listed_in(self._root, path).open:
                yield f"{path} has {count(len(items), 'unchecked item')}."


def _is_finished(root: Path, feature: str) -> bool:
    found = tasks.listed_in(root, f"{feature}/tasks.md")
    return bool(found.all) and not found.open


def _require_none_under_way(root: Path) -> None:
    """Stop if a feature is unfinished. A fresh clone has no active one, and a new one would hide it."""
    unfinished = [Path(each).name for each in reversed(features.every(root)) if not _is_finished(root, each)]
    if unfinished:
        raise Stop(
            f"No feature is active, and these are not finished: {some(unfinished)}. Choose one, or start "
            f"another with `{kit.NEW_FEATURE}`.",
            f"boundline run --adapter-value feature={unfinished[0]}",
        )


def _title(root: Path, path: str) -> str:
    document = documents.read(root, path)
    lines = document.prose() if document else []
    return lines[0][1] if lines else ""


def _nothing_open(path: str, found: Tasks, setting: str | None) -> Stop:
    hints = list(unread(path, found))[:3]
    if not found.all:
        return Stop(" ".join([f"{path} has no task, such as `- [ ] T001 What to do`.", *hints]))
    summary = " ".join([f"Every task of {path} is ticked.", *hints])
    if os.environ.get(features.VARIABLE):
        return Stop(summary, f"Add a task, or unset {features.VARIABLE}, which chose this feature.")
    if setting:
        summary += " The field `feature` chose it. Add a task, or go on without that value."
        return Stop(summary, "boundline run --adapter-value feature=")
    return Stop(summary, "Add a task, or state a new goal, which starts a new feature.")


def read_tasks(root: Path, path: str) -> Tasks:
    if (document := documents.read(root, path)) is None:
        raise Stop(f"{path} is missing.", "boundline plan")
    found = tasks.parse(document)
    if found.repeated:
        places = [f"{task.id} on line {task.line}" for task in found.repeated]
        raise Stop(f"In {path}, tasks share an id: {some(places, 10)}. Give each its own.")
    return found


def unread(path: str, found: Tasks) -> Iterator[str]:
    for line, text in found.unread:
        yield f"{path}:{line} is not planned, as it has no checkbox that can be read: {gist(text, 100)}"
    if found.quoted:
        lines = some([str(line) for line in found.quoted], 10)
        yield f"In {path}, checkboxes inside code blocks or comments are not planned. Their lines: {lines}."
