"""Keeping secrets out of what outlives a session, and may be committed."""

import functools
from collections.abc import Callable

from boundline_core.api import ProjectPaths, Services
from boundline_plugins._shared.secrets.patterns import masked


def scrubber(services: Services) -> Callable[[str], str]:
    """Return a function that masks secrets in a text, and makes the project's paths relative.

    It is stricter than the core's masking, which spares what is only possibly a secret.
    """
    paths = ProjectPaths(services.workspace)

    @functools.cache
    def scrub(text: str) -> str:
        return paths.relative(paths.shown(masked(services.redactor.mask(text))))

    return scrub
