"""Sharing the room in a context pack among its sources."""

from collections.abc import Sequence

import attrs

from boundline_core.records.capabilities import ContextSource
from boundline_core.records.tasks import ContextItem

CUT = "[The rest was cut to fit the context.]"
SHORTEST_SCRAP = 200
LONGEST_LINE = 1000  # a longer one is a paragraph or a table's worth, and may be cut in the middle


@attrs.define
class Slot:
    """An item that a source offered, and how much of it is in the pack."""

    source: ContextSource
    item: ContextItem
    kept: str = ""
    duplicate_of: str | None = None  # the origin of the item that has its text already

    @property
    def wanted(self) -> int:
        return (
            0 if self.item.left_out or self.duplicate_of is not None else len(self.item.text) - len(self.kept)
        )

    @property
    def reason(self) -> str:
        """Why any of it is left out."""
        if self.duplicate_of is not None:
            return f"duplicate: its text is in {self.duplicate_of}"
        return self.item.left_out or ("no room" if self.wanted else "")


def pack(slots: Sequence[Slot], room: int) -> None:
    """Fill the slots with at most `room` characters in all."""
    by_source: dict[str, list[Slot]] = {}
    for slot in slots:
        by_source.setdefault(slot.source.name, []).append(slot)
    queues = sorted(by_source.values(), key=lambda each: (not each[0].source.first, not each[0].source.vital))
    for fair in (True, True, False):  # what one round leaves over, the next hands out
        for number, queue in enumerate(queues):
            share = _share(queues[number:], room) if fair and not queue[0].source.first else room
            room -= _fill(queue, share, slots)


def _share(queues: Sequence[list[Slot]], room: int) -> int:
    """The first one's part of the room by weight, once those that want less than theirs are served."""
    claims = [(sum(slot.wanted for slot in queue), queue[0].source.weight) for queue in queues]
    own, weights = claims[0][0], sum(weight for _, weight in claims)
    for wanted, weight in sorted(claims, key=lambda claim: claim[0] / claim[1]):
        if wanted * weights > room * weight:
            return min(own, room * claims[0][1] // weights)
        room, weights = room - wanted, weights - weight
    return own


def _fill(queue: list[Slot], share: int, slots: Sequence[Slot]) -> int:
    """Return the characters that it took."""
    left = share
    for slot in (slot for slot in queue if slot.wanted):
        if not slot.kept:
            slot.duplicate_of = _holder_of(slot.item.text, slots)
        if slot.wanted and len(more := _cut(slot.item.text, len(slot.kept) + left)) > len(slot.kept):
            left, slot.kept = left - len(more) + len(slot.kept), more
    return share - left


def _holder_of(text: str, slots: Sequence[Slot]) -> str | None:
    lines = "\n" + text.strip("\n") + "\n"
    return next((slot.item.origin for slot in slots if slot.kept and lines in f"\n{slot.kept}\n"), None)


def _cut(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    room = max(0, room - len(CUT) - 1)
    end = text.rfind("\n", 0, room) + 1
    head = text[:end] if room - end <= LONGEST_LINE else f"{text[:room]}\n"
    return head + CUT if len(head) >= SHORTEST_SCRAP else ""
