"""Questions that a blocked adapter puts to the operator, who answers with `revise`."""

from boundline_core.api import FeedbackGiven, PluginEvent, Services, StageRouted
from boundline_plugins._shared.text.wording import gist

ANSWER = 'boundline revise "ANSWERS"'
MOST_QUESTIONS = 20


class QuestionsAsked(PluginEvent, kind="questions"):
    """The adapter waits for the operator's answers."""

    questions: tuple[str, ...]  # as they were shown


def ask(questions: list[str], services: Services) -> str:
    """Record the questions, and return them as numbered lines to follow a message."""
    shown = tuple(gist(text, 600) for text in questions[:MOST_QUESTIONS])
    services.emit(QuestionsAsked(summary="", questions=shown))
    lines = [f"{number}. {text}" for number, text in enumerate(shown, 1)]
    if len(questions) > len(shown):
        lines.append(f"{len(questions) - len(shown):,} more will follow.")
    return "".join(f"\n  {line}" for line in lines)


def pending(services: Services) -> tuple[tuple[str, ...], list[str]]:
    """Return the latest questions and the feedback since, unless a stage has succeeded meanwhile."""
    asked = services.events_of(QuestionsAsked)
    if not asked:
        return (), []
    later = services.events_after(asked[-1].seq)
    if any(routed.owners[0].claim == "completed" for routed in StageRouted.among(later)):
        return (), []
    return asked[-1].questions, [feedback.text for feedback in FeedbackGiven.among(later)]
