"""Having a second worker write tests beside the first, on the files before the work."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

import attrs

from boundline_core.checkout.changes import file_changes
from boundline_core.errors import BoundlineError, Suspend
from boundline_core.records.changes import Patch
from boundline_core.records.tasks import Outcome, Plan, Step, Task
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services
from boundline_core.storage import fingerprint
from boundline_core.system import threads
from boundline_core.workflow.context import with_context
from boundline_core.workflow.side import Side, open_side

T = TypeVar("T")


def examine(runtime: Runtime, instructions: str, number: int, meanwhile: Callable[[], T]) -> tuple[Patch, T]:
    """Return what the examiner has changed, and what `meanwhile` returns. If one stops, the other goes on."""
    stops: list[Suspend | BoundlineError] = []

    @contextlib.contextmanager
    def noting_stops() -> Iterator[None]:
        try:
            yield
        except (Suspend, BoundlineError) as stop:
            stops.append(stop)

    name = f"examiner-{number}-{fingerprint(runtime.session.goal)[:8]}"  # a revised goal is examined anew
    with open_side(runtime, runtime.selection.examiner(), name, "Examiner") as side:
        work = noting_stops()(lambda: _work(side, instructions))
        with threads.in_background(work) as thread, noting_stops():
            result = meanwhile()
    if stops:
        raise stops[-1]  # of two questions, the later is the one that waits
    assert thread.result
    files = file_changes(runtime.checkout, side.runtime.session.touched)
    return Patch(number=number, outcome=thread.result, files=files), result


def _work(side: Side, instructions: str) -> Outcome:
    def task_for(services: Services) -> Task:
        step = Step(intent=str(side.main.session.goal))
        task = Task(goal=step.intent, plan=Plan(steps=(step,)), step=step)
        task = with_context(side.runtime, services, task)  # which is searched for by the goal alone
        return attrs.evolve(task, goal=instructions, plan=None, role="examiner")

    return side.work("examiner", task_for)
