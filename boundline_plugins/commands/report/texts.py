"""Making any text fit for the page: masked first, as half a secret is not recognised, and then cut."""

import re

from boundline_core.api import printable
from boundline_plugins._shared.secrets.scrubber import Scrubber
from boundline_plugins.commands.report.inputs import Story

LONGEST_TEXT, LONGEST_LINE = 2000, 500
# What `printable` lets through, but reorders or hides text in a browser.
_INVISIBLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028\u2029\u2060-\u2064\u3164\ufeff\uffa0"
    r"\U000e0000-\U000e007f]|(?<![^ -~])[\u200c\u200d]"  # emoji and some scripts need their joiners
)
_JOINT = re.compile(r"(?<=\w::)|(?<=\w\w[/_])(?=\w{3})")


class Shown(str):
    """Text that needs nothing more but HTML's escapes."""


class Texts:
    def __init__(self, story: Story) -> None:
        self._scrubber, self._redactor = Scrubber(story.root), story.redactor

    def start(self, text: str, most: int = LONGEST_TEXT) -> Shown:
        return _start(self._masked(text), most)

    def ends(self, text: str, most: int = LONGEST_TEXT) -> Shown:
        """For output, whose end tends to matter most."""
        text = self._masked(text).strip("\n")
        if len(text) > most:
            head, tail = most // 4, most - most // 4
            text = f"{text[:head]}\n[… {len(text) - most:,} characters cut …]\n{text[-tail:]}"
        return _visible(text)

    def title(self, text: str, most: int) -> Shown:
        line = self._masked(text).partition("\n")[0].strip()
        return _visible(line if len(line) <= most else f"{line[: most - 1]}…")

    def _masked(self, text: str) -> str:
        return self._scrubber.text(self._redactor.mask(text))


def source_line(text: str) -> Shown:
    """A line of a diff. It is masked already, and the paths in code stay as they are."""
    return _start(text, LONGEST_LINE)


def pieces(text: Shown) -> list[str]:
    """Split where a long path or a test's name is best wrapped."""
    return _JOINT.split(text)


def _start(text: str, most: int) -> Shown:
    return _visible(text if len(text) <= most else f"{text[:most]} [… {len(text) - most:,} characters cut]")


def _visible(text: str) -> Shown:
    return Shown(_INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], printable(text)))
