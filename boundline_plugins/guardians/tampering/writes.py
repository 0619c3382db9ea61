"""Finding what was written in a folder, with one `lstat` for each entry and no file opened."""

import os
import re
from collections.abc import Iterator

from boundline_plugins.guardians.tampering.spans import Spans

#: What running a program leaves behind, even inside an environment.
CACHE = re.compile(
    r"__pycache__|\.[\w.-]*cache|\.vite(-temp|st)?|\.hypothesis|\.tmp|\.lock|\.DS_Store|.*\.(log|tsbuildinfo)"
)


def was_written(path: str, spans: Spans) -> bool:
    try:
        return os.lstat(path).st_ctime in spans
    except OSError:
        return False


def written_in(top: str, spans: Spans) -> Iterator[str]:
    """The files, and each folder that changed with nothing new in it to say why: it has lost something."""
    pending = [(top, was_written(top, spans))]
    while pending:
        folder, unexplained = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = [(entry, entry.stat(follow_symlinks=False).st_ctime) for entry in listing]
        except OSError:
            entries = []
        changed = os.lstat(folder).st_ctime if unexplained and entries else 0
        for entry, time in entries:
            fresh, is_folder = time in spans, entry.is_dir(follow_symlinks=False)
            if (fresh or is_folder or unexplained) and CACHE.fullmatch(entry.name):
                unexplained = unexplained and time < changed  # a check may have added to it since
                continue
            unexplained = unexplained and not fresh
            if is_folder:
                pending.append((f"{entry.path}/", fresh))
            elif fresh:
                yield entry.path
        if unexplained:
            yield folder
