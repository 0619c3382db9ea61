"""What the journal knows of an agent's conversations, and whether a task may go on with the latest."""

import re
from collections.abc import Sequence

import attrs

from boundline_core.api import (
    Event,
    ExtraRoundFinished,
    GoalRevised,
    PlanAdopted,
    PluginEvent,
    RestoreFinished,
    RunStarted,
    Services,
    Task,
)
from boundline_plugins.workers.agents.report import Totals

#: An id is an outside program's word, and goes on a command line. None of these is an option or a path.
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}")


@attrs.frozen(kw_only=True)
class Setup:
    """Who holds a conversation, and where."""

    worker: str
    model: str  # a hash of the model and the command line, which may name one too
    root: str


class TurnEnded(PluginEvent, kind="agent.turn"):
    """An agent has ended a turn at a step, or was stopped in it."""

    conversation: str  # the agent's own id for it. Empty if it cannot be resumed
    setup: Setup
    step: int
    feedback: int  # how many of the operator's revisions it has heard
    is_finished: bool
    totals: Totals | None  # if it has told in this turn what the whole conversation used


class ConversationResumed(PluginEvent, kind="agent.resumed"):
    """An agent is started to go on with a conversation."""

    conversation: str


@attrs.frozen(kw_only=True)
class Choice:
    """How a turn begins. It is remembered in the journal, so its fields keep their names."""

    conversation: str = ""  # to resume
    setup: Setup | None = None  # in which that was held
    feedback: int = 0  # how many revisions it has heard
    is_taken_back: bool = False  # the edits of its last turn
    why_not: str = ""  # if the operator could expect it to resume


def is_kept(task: Task) -> bool:
    """Return whether a later task may resume this one's conversation."""
    return task.role == "worker" and task.number > 0 and not task.candidate


def valid_id(text: str) -> str:
    """Return the id, or nothing if it is not safe to use."""
    return text if _ID.fullmatch(text) else ""


def choose(task: Task, setup: Setup, services: Services) -> Choice:
    """Return how the turn begins. A replay gets the same answer, although the journal has grown."""
    if not is_kept(task):
        return Choice()
    aside = services.branch("conversation")  # so the agent's own effects keep their numbers
    return aside.remember("conversation", Choice, lambda _: _choose(task, setup, services.events_after(0)))


def _choose(task: Task, setup: Setup, events: Sequence[Event]) -> Choice:
    turns = [turn for turn in TurnEnded.among(events) if turn.is_finished]
    if not turns:
        return Choice()
    last = turns[-1]
    since = events[last.seq :]
    if why_not := _break_in(since, setup):
        return Choice(why_not=why_not)
    if last.step != task.number or not (task.findings or task.feedback[last.feedback :]):
        return Choice()
    if why_not := difference(last.setup, setup):
        return Choice(why_not=why_not)
    return Choice(
        conversation=valid_id(last.conversation),
        setup=last.setup,
        feedback=last.feedback,
        is_taken_back=any(not ended.is_kept for ended in ExtraRoundFinished.among(since)),
        why_not="" if valid_id(last.conversation) else "its last turn left no conversation to resume",
    )


def _break_in(events: Sequence[Event], setup: Setup) -> str:
    """Return what has happened in these events that an earlier conversation would be wrong about."""
    for event in events:
        match event:
            case GoalRevised():
                return "the goal was reworded"
            case RestoreFinished():
                return "the work was undone"
            case PlanAdopted():
                return "the plan is new"
            case RunStarted() if event.worker.partition(":")[0] != setup.worker:
                return "the worker has changed"
    return ""


def difference(then: Setup, now: Setup) -> str:
    """Return why a conversation that was held in one setup cannot go on in the other, if it cannot."""
    if then.worker != now.worker:
        return "the worker has changed"
    if then.model != now.model:
        return "its model or its command has changed"
    if then.root != now.root:  # it would go on using the old paths, which may be another session's by now
        return "the checkout has another path"
    return ""


def earlier_totals(conversation: str, services: Services) -> tuple[Totals | None, bool]:
    """Return the totals that the agent told last, and whether a later turn has ended without any."""
    turns = [turn for turn in services.events_of(TurnEnded) if turn.conversation == conversation]
    told = next((turn for turn in reversed(turns) if turn.totals), None)
    if told is None:
        return None, True
    return told.totals, any(start.seq > told.seq for start in services.events_of(ConversationResumed))
