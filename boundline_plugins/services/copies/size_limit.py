"""Refusing a project that is too large to copy, and naming its largest parts."""

import os
from collections import Counter
from collections.abc import Sequence

from boundline_core.api import MB, BoundlineError, is_folder, parents
from boundline_plugins._shared.text.wording import some
from boundline_plugins.services.copies.files import status
from boundline_plugins.services.copies.mirror import Mirror
from boundline_plugins.services.copies.source import Source


def too_large(source: Source, mirrors: Sequence[Mirror], limit_mb: int) -> BoundlineError:
    """The first of the surveyed `mirrors` is the repository's."""
    sizes = Counter({str(mirror.source): mirror.size for mirror in mirrors[1:]})
    for path, size in _parts(source, mirrors[0]).items():
        name = os.path.relpath(path, source.prefix or ".")
        sizes[f"{name}/" if is_folder(path) else name] = size
    largest = [f"{path} (at least {size // MB:,} MB)" for path, size in sizes.most_common(3) if size >= MB]
    return BoundlineError(
        f"A checkout of this project would take more than `checkouts.max_mb`, which is {limit_mb:,} MB. "
        f"The largest parts are {some(largest) or 'all small'}. Raise the limit, or list ignored folders in "
        "`checkouts.share` or `checkouts.leave_out`.",
        code="checkout_too_large",
        next_command="boundline run --in-place",
    )


def _parts(source: Source, mirror: Mirror) -> Counter[str]:
    """Return the size of each ignored file or folder, and of the rest of each entry at the top."""
    sizes = Counter[str]()
    for folder, size in mirror.sizes.items():
        holders = [*parents(folder), folder]
        if ignored := next((each for each in holders if each in source.ignored), None):
            sizes[ignored] += size
            continue
        for path in (folder + name for name in mirror.surveyed[folder] if size >= MB):
            is_part = not is_folder(path) and (not folder or path in source.ignored)
            if is_part and (info := status(f"{source.top}/{path}")):
                sizes[path] = info.st_size
                size -= info.st_size
        if folder:
            sizes[holders[0]] += size
    return sizes
