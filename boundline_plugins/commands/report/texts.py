"""Making any text fit for the page: masked first, as half a secret is not recognised, and then cut."""

import re
from pathlib import Path

from boundline_core.api import Redactor, printable
from boundline_plugins._shared.secrets.scrubber import Scrubber

LONGEST_TEXT, LONGEST_LINE = 2000, 500
# What `printable` lets through, but reorders or hides text in a browser.
_INVISIBLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028\u2029\u2060-\u2064\u3164\ufeff\uffa0"
    r"\U000e0000-\U000e007f]|(?<![^ -~])[\u200c\u200d]"  # emoji and some scripts need their joiners
)
_JOINT = re.compile(r"(?<=\w::)|(?<=\w\w[/_])(?=\w{3})")


class SafeText(str):
    """Text that needs nothing more but HTML's escapes."""


class Texts:
    def __init__(self, root: Path, redactor: Redactor) -> None:
        self._scrubber, self._redactor = Scrubber(root), redactor

    def start(self, text: str, most: int = LONGEST_TEXT) -> SafeText:
        return _start(self._masked(text), most)

    def ends(self, text: str, most: int = LONGEST_TEXT) -> SafeText:
        """Return both ends of a long text. This is for output, whose end tends to matter most."""
        text = self._masked(text).strip("\n")
        if len(text) > most:
            head, tail = most // 4, most - most // 4
            text = f"{text[:head]}\n[… {len(text) - most:,} characters cut …]\n{text[-tail:]}"
        return _visible(text)

    def title(self, text: str, most: int) -> SafeText:
        line = self._masked(text).partition("\n")[0].strip()
        return _visible(line if len(line) <= most else f"{line[: most - 1]}…")

    def _masked(self, text: str) -> str:
        return self._scrubber.text(self._redactor.mask(text))


def source_line(text: str) -> SafeText:
    """Return a line of a diff, cut to length. It is masked already, and its paths stay as they are."""
    return _start(text, LONGEST_LINE)


def pieces(text: SafeText) -> list[str]:
    """Split where a long path or a test's name is best wrapped."""
    return _JOINT.split(text)


def _start(text: str, most: int) -> SafeText:
    return _visible(text if len(text) <= most else f"{text[:most]} [… {len(text) - most:,} characters cut]")


def _visible(text: str) -> SafeText:
    return SafeText(_INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], printable(text)))
