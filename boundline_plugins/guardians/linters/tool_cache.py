"""A type checker's own cache, with which it checks again only what has changed."""

import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import attrs

from boundline_core.api import Services
from boundline_plugins._shared.commands import state
from boundline_plugins._shared.guardians import cache
from boundline_plugins.guardians.linters.tools import Tool

MOST_SECONDS = 14 * 24 * 3600


@attrs.frozen
class Contents:
    """What a cache was made from."""

    context: str
    #: By path, size and second. mypy goes by these alone, so it would miss a quick edit.
    digests: dict[str, str]


@contextlib.contextmanager
def borrowed(tool: Tool, home: str, context: object, services: Services) -> Iterator[Path]:
    """Yield a scratch folder whose `cache` is that of the last run here, if that is sure to be sound.

    Nobody else has the cache meanwhile, and it is kept only if the run ends well.
    """
    kept = cache.folder() / "tools" / _hash((tool.name, str(services.root), home))
    now = Contents(_hash(context), _digests(tool, services))
    with _temporary_folder(kept.parent) as name:
        scratch = Path(name).resolve()
        own = scratch / "cache"
        with contextlib.suppress(OSError):
            kept.rename(own)
        if not _is_sound(state.read(own / "contents.json", Contents), now):
            shutil.rmtree(own, ignore_errors=True)
        own.mkdir(exist_ok=True)
        yield scratch
        with contextlib.suppress(OSError):  # another command may have put its own there
            state.write(own / "contents.json", now)
            own.rename(kept)
    state.sweep(kept.parent, MOST_SECONDS)


def _temporary_folder(parent: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        parent.mkdir(0o700, parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=parent)
    except OSError:  # then nothing is kept
        return tempfile.TemporaryDirectory(prefix="boundline-")


def _is_sound(earlier: Contents | None, now: Contents) -> bool:
    if not earlier or earlier.context != now.context:
        return False
    return all(earlier.digests.get(status, digest) == digest for status, digest in now.digests.items())


def _digests(tool: Tool, services: Services) -> dict[str, str]:
    digests = {}
    for path, entry in services.entries().items():
        if path.endswith(tool.sources):
            with contextlib.suppress(OSError):
                status = (services.root / path).stat()
                digests[f"{path} {status.st_size} {int(status.st_mtime)}"] = entry.digest
    return digests


def _hash(value: object) -> str:
    return hashlib.sha256(os.fsencode(repr(value))).hexdigest()[:32]
