"""The stage `plan`: the feature's open tasks as steps, once its documents are there and settled."""

import json
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import Lease
from boundline_plugins._shared.prompts.focus import words
from boundline_plugins._shared.wording import count, gist, some
from boundline_plugins.adapters.speckit import documents, features, kit, tasks
from boundline_plugins.adapters.speckit.answers import Message, Stop, answer
from boundline_plugins.adapters.speckit.documents import CONSTITUTION
from boundline_plugins.adapters.speckit.questions import open_questions
from boundline_plugins.adapters.speckit.tasks import Tasks

TRIES = 2
MOST_TASKS = 1000
MOST_QUESTIONS = 5
_HOW = (
    "Write {path}, and no other file. Where it holds the template, replace the whole file, keeping the "
    "template's headings and none of its placeholders or instructions. "
)
_DRAFTS = {
    "spec": (
        "It is the specification of the goal: what is wanted and why, as user stories, requirements and "
        "success criteria, and not how to build it. Assume what is usual, and list your assumptions. Only "
        "where a guess could waste the work, write [NEEDS CLARIFICATION: the question] for a person."
    ),
    "plan": (
        "It is the technical plan for the specification, and fits the repository as it is. Settle every "
        "technical question yourself."
    ),
    "tasks": (
        "It lists the plan's tasks in the order of doing them, under `## Phase N: Title` headings, each on a "
        "line such as `- [ ] T001 [US1] What to do, in path/to/file`. Leave every box open. Use as few tasks "
        "as the goal needs. Each must change files and break no test that passes. Among them is a test that "
        "fails without the feature, and after the last one every test passes."
    ),
}


class Planner:
    def __init__(self, root: Path, context: Message, lease: Lease) -> None:
        self._root, self._context, self._lease = root, context, lease
        self._no_worker = lease.status()["worker_problem"]

    def plan(self, setting: str | None) -> Message:
        root = self._root
        feature = features.active(root, setting) or self._new_feature()
        constitution = [] if self._why_unwritten(CONSTITUTION, "constitution") else [CONSTITUTION]
        paths: list[str] = []
        is_given = not self._why_unwritten(f"{feature}/spec.md", "spec")
        for name in _DRAFTS:
            self._draft(feature, name, [*paths, *constitution])
            paths.append(f"{feature}/{name}.md")
            require_answers(root, paths[-1])
        spec, plan, path = paths
        found = read_tasks(root, path)
        if not found.open:
            raise _nothing_open(path, found, setting)
        if len(found.open) > MOST_TASKS:
            raise Stop(f"{path} has over {MOST_TASKS:,} open tasks. Split the feature.")
        background = [spec, plan, *constitution]
        steps = [
            {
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

    def _new_feature(self) -> str:
        """A fresh clone has no active feature, and a new one must not hide those that are under way."""
        unfinished: list[str] = []
        for feature in features.every(self._root):
            listed = documents.read(self._root, f"{feature}/tasks.md")
            if listed is None or tasks.parse(listed).open:
                unfinished.insert(0, Path(feature).name)
        if unfinished:
            raise Stop(
                f"No feature is active, and these are not finished: {some(unfinished)}. Select one, or start "
                f"another with `{kit.NEW_FEATURE}`.",
                f"boundline adapter set feature={unfinished[0]}",
            )
        self._require_worker("There is no feature yet")
        return kit.create_feature(self._root, self._context["goal"])

    def _why_unwritten(self, path: str, name: str) -> str | None:
        """Why a document is yet to be written, if it is."""
        document = documents.read(self._root, path)
        if document is None or not document.prose():
            return f"{path} is {'empty' if document else 'missing'}"
        template = documents.read(self._root, kit.template_of(self._root, name))
        return f"{path} is still the template" if document.is_template(template) else None

    def _draft(self, feature: str, name: str, earlier: list[str]) -> None:
        path, complaint = f"{feature}/{name}.md", ""
        for _ in range(TRIES):
            if not (reason := self._why_unwritten(path, name)):
                return
            self._require_worker(reason)
            template = kit.lay_out(self._root, feature, name)
            instructions = _HOW.format(path=path) + _DRAFTS[name]
            if complaint:
                instructions += f" After the last try, {reason}."
            outcome = self._lease.draft(instructions, [path], [*earlier, template] if template else earlier)
            if name == "tasks" and (drafted := documents.read(self._root, path)):  # no check has passed any
                found = tasks.parse(drafted)
                tasks.set_boxes(self._root / path, found, {task.key: False for task in found.all})
            complaint = f"The worker said: {gist(outcome['summary'], 400) or 'nothing'}"
            if outcome["status"] == "gave_up":
                break
        if reason := self._why_unwritten(path, name):
            raise Stop(f"The worker did not draft it: {reason}. {complaint}", status="failed")

    def _require_worker(self, reason: str) -> None:
        if self._no_worker:
            raise Stop(
                f"{reason}, and there is no worker to draft it. {self._no_worker['message']}",
                self._no_worker["next_command"],
            )

    def _open_checklists(self, feature: str) -> Iterator[str]:
        for file in sorted((self._root / feature).glob("checklists/*.md")):
            path = f"{feature}/checklists/{file.name}"
            document = documents.read(self._root, path)
            if document and (items := tasks.parse(document).open):
                yield f"{path} has {count(len(items), 'unchecked item')}."


def _title(root: Path, path: str) -> str:
    document = documents.read(root, path)
    lines = document.prose() if document else []
    return lines[0][1] if lines else ""


def _nothing_open(path: str, found: Tasks, setting: str | None) -> Stop:
    hints = list(unread(path, found))[:3]
    if not found.all:
        return Stop(" ".join([f"{path} has no task, such as `- [ ] T001 What to do`.", *hints]))
    advice = f"Add a task, or start a feature with `{kit.NEW_FEATURE}`."
    if setting:
        advice += " Then `boundline adapter set feature=` follows Spec Kit's choice again."
    return Stop(" ".join([f"Every task of {path} is ticked.", *hints]), advice)


def require_answers(root: Path, path: str) -> None:
    document = documents.read(root, path)
    if document and (questions := open_questions(document)):
        listed = [f"{path}:{line}: {gist(text, 200)}" for line, text in questions]
        raise Stop(f"Put answers in place of these open questions. {some(listed, MOST_QUESTIONS)}")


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
