"""Where a repository's copy lies in its slot, and what is known to have been copied there."""

import contextlib
import functools
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from boundline_core.api import BoundlineError, checkout_lost, pausing_when_full, place_of, prefix_of
from boundline_plugins.services.copies.links import TreeLinks
from boundline_plugins.services.copies.mirror import Stamps
from boundline_plugins.services.copies.slot import Slot
from boundline_plugins.services.copies.stamps import load_stamps


class Place:
    """`top` is the copy of the repository at `original`, and `root` that of the workspace in it."""

    def __init__(self, slot: Slot, original: Path, workspace: Path) -> None:
        self.slot, self.original = slot, original
        self.top = place_of(original, slot.files)
        self.root = self.top / workspace.relative_to(original)
        self.prefix = prefix_of(workspace, original)
        self.name = self.name_of(self.top)
        self.links = TreeLinks(original, self.top, self.prefix)

    def name_of(self, copy: Path) -> str:
        """Return the name of a mirrored folder, which is the path of its copy in the slot."""
        return str(copy.relative_to(self.slot.folder))

    def in_repository(self, paths: Iterable[str]) -> set[str]:
        return {self.prefix + path for path in paths}

    @functools.cached_property
    def stamps(self) -> dict[str, Stamps]:
        """By the name of each mirrored folder."""
        return load_stamps(self.slot.stamps)

    def unload_stamps(self) -> None:
        """Free the memory of the stamps, which have been saved. They are read again when next needed."""
        vars(self).pop("stamps", None)

    @contextlib.contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Turn a failure to write here into an error that says what to do."""
        try:
            with pausing_when_full():
                yield
        except (FileNotFoundError, NotADirectoryError) as error:
            raise checkout_lost() from error
        except OSError as error:
            raise BoundlineError(
                f"The checkout cannot be written: {error}. It is only a copy, so delete it and try again.",
                code="checkout_unwritable",
                next_command=f"rm -rf {shlex.quote(str(self.slot.folder))}",
            ) from error
