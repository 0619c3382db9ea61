"""Having the worker write a feature's documents, and put the operator's answers in them."""

from pathlib import Path

from boundline_core.api import Lease
from boundline_plugins._shared.text.wording import count, gist
from boundline_plugins.adapters.speckit import documents, kit, tasks
from boundline_plugins.adapters.speckit.answers import Message, Stop
from boundline_plugins.adapters.speckit.questions import open_questions

TRIES = 2
NAMES = ("spec", "plan", "tasks")
_HOW = (
    "Write {path}, and no other file. Where it holds the template, replace the whole file, deleting it first "
    "if you cannot overwrite it. Keep the template's headings, and none of its placeholders or instructions. "
)
_CONTENTS = {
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
_ANSWERING = """\
Edit {paths} in place, and no other file. The operator was asked:

{questions}

The operator answered:

{answers}

Replace each NEEDS CLARIFICATION marker that this answers with what was decided. Leave any other marker as \
it is, and guess no answer. Change nothing else."""


class Drafter:
    def __init__(self, root: Path, lease: Lease, worker_problem: Message | None) -> None:
        self._root, self._lease, self._worker_problem = root, lease, worker_problem

    def why_unwritten(self, path: str) -> str | None:
        """Return why a document is yet to be written, if it is."""
        document = documents.read(self._root, path)
        if document is None or not document.prose():
            return f"{path} is {'empty' if document else 'missing'}"
        template = documents.read(self._root, kit.template_of(self._root, Path(path).stem))
        return f"{path} is still the template" if document.is_template(template) else None

    def draft(self, feature: str, name: str, earlier: list[str]) -> None:
        """Have a document written from the `earlier` ones, unless it has been."""
        path, complaint = f"{feature}/{name}.md", ""
        for _ in range(TRIES):
            if not (reason := self.why_unwritten(path)):
                return
            self.require_worker(f"{reason}, and there is no worker to draft it")
            template = kit.lay_out(self._root, feature, name)
            instructions = _HOW.format(path=path) + _CONTENTS[name]
            if complaint:
                instructions += f" After the last try, {reason}."
            outcome = self._lease.draft(instructions, [path], [*earlier, template] if template else earlier)
            if name == "tasks":  # no check has passed any
                self._tick_only(path, set())
            complaint = _said(outcome)
            if outcome["status"] == "gave_up":
                break
        if reason := self.why_unwritten(path):
            raise Stop(f"The worker did not draft it: {reason}. {complaint}", status="failed")

    def take_answers(self, feature: str, context: Message) -> None:
        """Have the operator's answers, if there are any, written in place of the open questions."""
        paths = list(self._questions(feature)) if context.get("answers") else []
        if not paths:
            return
        self.require_worker("There is no worker to write your answers in")
        originals = {path: (self._root / path).read_bytes() for path in paths}
        tasks_path = f"{feature}/tasks.md"
        ticked = {task.key for task in tasks.listed_in(self._root, tasks_path).all if task.done}
        instructions = _ANSWERING.format(
            paths=" and ".join(paths),
            questions="\n".join(f"{n}. {text}" for n, text in enumerate(context["questions"], 1)),
            answers="\n\n".join(context["answers"]),
        )
        outcome = self._lease.draft(instructions, paths, self._written(feature))
        if outcome["status"] == "failed" or any(map(self.why_unwritten, paths)):
            for path, content in originals.items():
                (self._root / path).write_bytes(content)
            raise Stop(f"The worker did not write your answers in. {_said(outcome)}", status="failed")
        self._tick_only(tasks_path, ticked)

    def require_answers(self, feature: str) -> None:
        """Stop with the open questions of the documents that have been written."""
        questions = []
        for path, found in self._questions(feature).items():
            questions += [f"{path}:{line}: {text}" for line, text in found]
        if questions:
            summary = (
                f"The feature {Path(feature).name} has {count(len(questions), 'open question')}. "
                "Answer with `revise`, or edit the text and run again."
            )
            raise Stop(summary, questions=questions)

    def require_worker(self, cause: str) -> None:
        if problem := self._worker_problem:
            raise Stop(f"{cause}. {problem['message']}", problem["next_command"])

    def _written(self, feature: str) -> list[str]:
        paths = [f"{feature}/{name}.md" for name in NAMES]
        return [path for path in paths if not self.why_unwritten(path)]

    def _questions(self, feature: str) -> dict[str, list[tuple[int, str]]]:
        found = {}
        for path in self._written(feature):
            document = documents.read(self._root, path)
            if document and (questions := open_questions(document)):
                found[path] = questions
        return found

    def _tick_only(self, path: str, keys: set[str]) -> None:
        found = tasks.listed_in(self._root, path)
        tasks.set_boxes(self._root / path, found, {task.key: task.key in keys for task in found.all})


def _said(outcome: Message) -> str:
    return f"The worker said: {gist(outcome['summary'], 400) or 'nothing'}"
