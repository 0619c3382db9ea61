"""What `--remove` cannot tell from a file: that an empty table, file or folder was there before.

Nothing is kept of a file that removal gives back by itself, as it does one that holds other servers.
"""

import contextlib
from pathlib import Path

import attrs

from boundline_plugins._shared.commands import state
from boundline_plugins._shared.object_store import digest


@attrs.frozen(kw_only=True)
class Receipt:
    had_folder: bool = False  # and it was empty
    had_outer_folder: bool = False  # likewise the one above it, such as .github/ for .github/hooks/
    bare: str | None = None  # the digest of what removal leaves, where that is not the earlier text
    earlier: str = ""

    def restored(self, bare: bytes | None) -> bytes | None:
        """Return the earlier text, unless the file has been edited since."""
        return self.earlier.encode() if self.bare == digest(bare or b"") else bare


def receipt_for(file: Path, earlier: bytes | None, bare: bytes | None) -> Receipt:
    if earlier is None or earlier == bare:
        return Receipt(had_folder=_is_empty(file.parent), had_outer_folder=_is_empty(file.parent.parent))
    return Receipt(bare=digest(bare or b""), earlier=earlier.decode())


def find(file: Path) -> Receipt:
    return state.read(_place(file), Receipt) or Receipt()


def save(file: Path, receipt: Receipt) -> None:
    with contextlib.suppress(OSError):  # removal would only take an empty table along
        if receipt == Receipt():
            _place(file).unlink(missing_ok=True)
        else:
            state.write(_place(file), receipt)


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and not any(folder.iterdir())


def _place(file: Path) -> Path:
    return state.place("integrations", str(file)).with_suffix(".json")
