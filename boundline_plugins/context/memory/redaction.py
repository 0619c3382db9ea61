"""Keeping secrets out of what outlives a session, and may be committed."""

import functools
from collections.abc import Callable

from boundline_core.api import Services
from boundline_plugins._shared.secrets.patterns import masked


def scrubber(services: Services) -> Callable[[str], str]:
    """Stricter than the core's masking, which spares what is only possibly a secret."""
    home = f"{services.workspace}/"
    return functools.cache(lambda text: masked(services.redactor.mask(text)).replace(home, ""))
