"""What any judge starts from: the purpose of the work, and a model."""

from boundline_core.api import BoundlineError, Services
from boundline_plugins._shared.prompts.tasks import fenced
from boundline_plugins._shared.text.wording import one_line

MOST_OF_A_BRIEF = 20_000  # characters


def purpose(services: Services) -> str:
    parts = [f"# Goal\n\n{services.goal or 'None is stated. Take the work for what it seems meant to do.'}"]
    for brief in services.briefs:
        text = services.redactor.mask(brief.text)
        cut = " (only its beginning)" if len(text) > MOST_OF_A_BRIEF else ""
        parts.append(f"# Brief: {one_line(brief.origin)}{cut}\n\n{fenced(text[:MOST_OF_A_BRIEF])}")
    parts += [
        f"# Feedback from the operator, which the work must follow\n\n{text}" for text in services.feedback
    ]
    return "\n\n".join(parts)


def judging_model(services: Services, named: str | None = None) -> str:
    """Return the model that judges, and raise unless it is ready to be asked."""
    model = named or services.settings.model_for("review")
    if not model:
        raise BoundlineError(
            "A model must judge this, and none is configured.",
            code="model_missing",
            next_command="boundline config set routes.review PROVIDER:NAME",
        )
    services.require_model(model)
    return model
