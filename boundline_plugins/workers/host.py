"""The `host` worker: whoever runs Boundline does the work, be it a person or their coding agent."""

from boundline_core.api import Outcome, Services, Task, Worker, hookimpl
from boundline_plugins._shared.prompts.tasks import standalone_task_text
from boundline_plugins._shared.text.wording import gist, some


def work(task: Task, services: Services) -> Outcome:
    text, effects = standalone_task_text(task, services.settings.checks), services.effects
    intent = gist(task.step.intent if task.step else task.goal, 200)
    what = f"Step {task.number}" if task.number else "This draft"
    if task.candidate:
        what = f"{what}, try {task.candidate} of several,"
    aside = " The try before it is kept aside, to be compared." if task.candidate > 1 else ""
    changed = effects.hand_over(text, f"{what} is yours: {intent}{aside}")
    if not changed:  # a `run` too many is no reason to spend an attempt
        notice = (
            f"No file has changed since the last run. {what} is still yours, unless it needs no more edits."
        )
        changed = effects.hand_over(text, notice)
    return Outcome(summary=f"The host changed {some(changed) or 'nothing'}.")


@hookimpl
def boundline_workers() -> list[Worker]:
    return [Worker(name="host", work=work, in_place=True)]
