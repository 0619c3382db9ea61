"""How the files on disk differ from the manifest. A file is read only if its stamp has changed."""

import os
import stat
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from boundline_core.api import list_files
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, listed
from boundline_plugins.services.index.filters import LeftOut, content_of, digest, is_generated
from boundline_plugins.services.index.manifest import Manifest

SETTLING_NS = 2 * 10**9  # a file this fresh could change again without a change to its times


@attrs.define
class Survey:
    current: Manifest  # of the files that it is still right about
    pending: dict[str, tuple[int, int]] = attrs.Factory(dict)  # the stamp and size of each that is to be read
    unread: Counter[str] = attrs.Factory(Counter)  # how many stay out by their name or kind alone, by reason
    changed: int = 0


def survey(
    root: Path,
    known: Manifest,
    denied: Sequence[str],
    digests: Mapping[str, str],
    *,
    suspicious: bool = False,
) -> Survey:
    """If `suspicious`, no stamp is believed.

    `digests` are those that are known without reading. A file that has the indexed one keeps its stamp, so
    that a look at a private checkout leaves the stamps right for the user's folder.
    """
    found = Survey(Manifest(list(known.segments), {}, {}, known.model, list(known.vectors)))
    is_denied, settled, home = listed(tuple(denied)), time.time_ns() - SETTLING_NS, f"{root}/"
    for path in sorted(path for path in list_files(root)[0] if not path.startswith(".boundline/")):
        indexed, left_out = known.indexed.get(path), known.left_out.get(path)
        if is_denied(path):
            found.unread["denied"] += 1
            continue
        if indexed and digests.get(path, "").startswith(indexed[1]):
            found.current.indexed[path] = indexed
            continue
        if not (indexed or left_out) and (reason := _by_name(path)):
            found.unread[reason] += 1
            continue
        try:
            info = os.lstat(home + path)
        except OSError:  # it has gone since it was listed
            continue
        is_settled = info.st_ctime_ns < settled
        stamp = hash((info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino)) if is_settled else 0
        believed = stamp and not suspicious
        if left_out and believed and left_out[0] == stamp:
            found.current.left_out[path] = left_out
        elif indexed and believed and indexed[0] == stamp:
            found.current.indexed[path] = indexed
        elif reason := _by_name(path) or _by_place(root, path, info):
            found.unread[reason] += 1
        elif indexed and _digest_or_reason(root, path) == indexed[1]:
            found.current.indexed[path] = stamp, indexed[1], indexed[2]
        elif left_out and _digest_or_reason(root, path) == left_out[1]:
            found.current.left_out[path] = stamp, left_out[1]
        else:
            found.pending[path] = stamp, info.st_size
    found.changed = len(found.pending.keys() | (known.indexed.keys() - found.current.indexed.keys()))
    return found


def _by_name(path: str) -> str:
    if SECRET_FILE.search(path):
        return "secret"
    return "generated" if is_generated(path) else ""


def _by_place(root: Path, path: str, info: os.stat_result) -> str:
    """Git goes on listing a tracked file after a link has taken the place of its folder."""
    folder = (root / path).parent
    return "" if stat.S_ISREG(info.st_mode) and folder.resolve() == folder else "link"


def _digest_or_reason(root: Path, path: str) -> str:
    """The file's digest, or why it stays out."""
    try:
        return digest(content_of(root, path))
    except LeftOut as reason:
        return str(reason)
