"""`revise`: sending a session's work back with the operator's words."""

from boundline_core.configuration.layers import Table
from boundline_core.errors import BoundlineError, raise_first
from boundline_core.journal.events.sessions import FeedbackGiven
from boundline_core.runtime.runtime import Runtime
from boundline_core.sessions.goals import checked_text, require_open_goal
from boundline_core.sessions.open import recover
from boundline_core.sessions.preflight import obstacles
from boundline_core.sessions.start import (
    remember_for_later,
    require_branch,
    require_folder_to_itself,
    works_in_place,
)

_REVISE = 'boundline revise "TEXT"'


def give_feedback(runtime: Runtime, text: str, flags: Table, *, later: bool) -> None:
    """Reopen the work. Unless that is for a `later` run, the worker must be ready."""
    text, session = checked_text(text, "feedback", _REVISE), runtime.session
    require_open_goal(session)
    if not session.run:
        message = "No work has been done yet, so there is nothing to give feedback on."
        raise BoundlineError(message, code="nothing_to_revise", next_command="boundline run")
    if session.combination:
        message = "This session only lands the results of others. Give your feedback to one of those."
        raise BoundlineError(message, code="nothing_to_revise", next_command="boundline status")
    require_folder_to_itself(runtime)
    try:
        if runtime.settings.branch and (works_in_place(runtime) or not later):  # the queue renames one
            require_branch(runtime, runtime.settings.branch)
        if not later:  # a run would wait for trust, and refuse the rest
            found = obstacles(runtime.selection, flags, (), trusting=False)
            raise_first(each for each in found if each.code != "untrusted")
    except BoundlineError as error:
        error.next_command = error.next_command.replace("boundline run", _REVISE, 1)
        raise
    recover(runtime)
    remember_for_later(runtime, flags)
    tree = runtime.checkout.snapshot().id if session.is_touched_up else None
    runtime.record(FeedbackGiven(summary=f"Feedback: {text.splitlines()[0]}", text=text, tree=tree))
