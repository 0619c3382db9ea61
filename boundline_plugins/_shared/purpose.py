"""What a change is for, as a reviewer or a judge is told."""

from boundline_core.api import Services
from boundline_plugins._shared.excerpts import one_line
from boundline_plugins._shared.prompts import fenced

MOST_OF_A_BRIEF = 20_000  # characters


def purpose(services: Services) -> str:
    parts = [f"# Goal\n\n{services.goal or 'None is stated. Take the work for what it seems meant to do.'}"]
    for brief in services.briefs:
        text = services.redactor.mask(brief.text)
        cut = " (only its beginning)" * (len(text) > MOST_OF_A_BRIEF)
        parts.append(f"# Brief: {one_line(brief.origin)}{cut}\n\n{fenced(text[:MOST_OF_A_BRIEF])}")
    return "\n\n".join(parts)
