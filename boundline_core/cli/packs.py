"""`inspect --context`: what went into a context pack, what did not, and why."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from boundline_core.cli.output import Line, Output, next_line
from boundline_core.errors import BoundlineError, some
from boundline_core.journal.events.base import Event
from boundline_core.journal.events.effects import ValueRemembered
from boundline_core.journal.events.work import ContextPacked

_MOST_OTHERS = 8


def show_pack(events: Sequence[Event], seq: int | None, session: str, flag: str) -> Output:
    """Show the latest pack, or the one in force at the event `seq`. `flag` selects this session again."""
    packs = ContextPacked.among(events)
    if not packs:
        advice = "boundline session list" if flag else "boundline plan"
        message = "This session has no context pack: one is made when a planner or a worker reads it."
        return Output({"session": session, "context": None, "packs": []}, [message, next_line(advice)])
    so_far = [each for each in packs if seq is None or each.seq <= seq]
    if not so_far:
        raise BoundlineError(
            f"There was no context pack yet at event {seq}; the first is event {packs[0].seq}.",
            code="event_unknown",
            next_command=f"boundline inspect --context {packs[0].seq}{flag}",
        )

    event = so_far[-1]
    holder = _holder(events, event)
    pack = _as_json(event, holder)
    lines = list(_lines(pack, _purpose(event)))
    if others := [f"{each.seq} ({_purpose(each)})" for each in reversed(packs) if each is not event]:
        lines += ["", f"Other packs, for `inspect --context EVENT`: {some(others, _MOST_OTHERS)}"]
    if holder:
        lines += [f"The texts are in event {holder.seq}.", next_line(f"boundline inspect {holder.seq}{flag}")]
    listed = [{"seq": each.seq, "purpose": _purpose(each)} for each in packs]
    return Output({"session": session, "context": pack, "packs": listed}, lines)


def _as_json(pack: ContextPacked, holder: ValueRemembered | None) -> dict[str, Any]:
    texts = (item["text"] for item in (holder.result if holder else ()))
    items = []
    for item in pack.items:
        text = next(texts, None) if item["characters"] else None
        items.append({**item, "text": text})
    return {
        "seq": pack.seq,
        "step": pack.step,
        "attempt": pack.attempt,
        "limit": pack.limit,
        "characters": sum(item["characters"] for item in items),
        "tokens": sum(item.get("tokens", 0) for item in items),
        "items": items,
    }


def _purpose(pack: ContextPacked) -> str:
    step, attempt = pack.step, pack.attempt
    if not step:
        return "the plan"
    return f"step {step}, attempt {attempt}" if attempt else f"step {step}"


def _holder(events: Sequence[Event], pack: Event) -> ValueRemembered | None:
    """The event with the texts follows at once, unless the run was cut short."""
    after = events[pack.seq] if pack.seq < len(events) else None
    return after if isinstance(after, ValueRemembered) else None


def _lines(pack: Mapping[str, Any], purpose: str) -> Iterator[str | Line]:
    items = pack["items"]
    width = max([len("source"), *(len(item["source"]) for item in items)])
    yield Line(f"The context for {purpose} (event {pack['seq']})", bold=True)
    yield f"{pack['characters']:,} of {pack['limit']:,} characters, about {pack['tokens']:,} tokens"
    yield from _kept_lines([item for item in items if item["characters"]], width)
    yield from _left_out_lines([item for item in items if not item["characters"]], width)
    if any(item.get("why_cut") == "no room" for item in items):
        yield from ("", f"For more room: boundline config set max_context {2 * pack['limit']}")


def _kept_lines(items: Sequence[Mapping[str, Any]], width: int) -> Iterator[str | Line]:
    yield from ("", Line("Went in", bold=True))
    yield _columns(width, "source", "chars", "tokens", "sha256", "origin") if items else "  nothing"
    for item in items:
        yield _row(width, item, item["characters"], item.get("tokens", 0))
        if item.get("why"):
            yield _remark(width, item["why"])
        if item["characters_cut"]:
            yield Line(
                _remark(width, f"{item['characters_cut']:,} more characters were cut: no room"), "yellow"
            )


def _left_out_lines(items: Sequence[Mapping[str, Any]], width: int) -> Iterator[str | Line]:
    if items:
        yield from ("", Line("Left out", bold=True))
    for item in items:
        yield _row(width, item, item["characters_cut"], 0)
        yield Line(_remark(width, item.get("why_cut", "no room")), "yellow" if item.get("faulty") else None)


def _row(width: int, item: Mapping[str, Any], characters: int, tokens: int) -> str:
    origin, digest = " ".join(item["origin"].split()), (item["sha256"] or "-")[:8]
    return _columns(width, item["source"], _amount(characters), _amount(tokens), digest, origin)


def _remark(width: int, text: str) -> str:
    return _columns(width, "", "", "", "", f"  {text}")


def _columns(width: int, source: str, characters: str, tokens: str, digest: str, origin: str) -> str:
    return f"  {source:<{width}}  {characters:>7}  {tokens:>6}  {digest:<8}  {origin}"


def _amount(number: int) -> str:
    return f"{number:,}" if number else "-"
