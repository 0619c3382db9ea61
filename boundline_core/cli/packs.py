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
    """The latest pack, or the one in force at the event `seq`. `flag` selects this session again."""
    packs = ContextPacked.among(events)
    listed = [{"seq": each.seq, "purpose": _purpose(each)} for each in packs]
    if not packs:
        advice = "boundline session list" if flag else "boundline plan"
        told = "This session has no context pack: the first is made for its plan."
        return Output({"session": session, "context": None, "packs": []}, [told, next_line(advice)])
    event = next((each for each in reversed(packs) if seq is None or each.seq <= seq), None)
    if event is None:
        raise BoundlineError(
            f"There was no context pack yet at event {seq}; the first is event {packs[0].seq}.",
            code="event_unknown",
            next_command=f"boundline inspect --context {packs[0].seq}{flag}",
        )
    holder = _holder(events, event)
    texts = (item["text"] for item in (holder.result if holder else ()))
    items = [{**item, "text": next(texts, None) if item["characters"] else None} for item in event.items]
    pack = {
        "seq": event.seq,
        "step": event.step,
        "attempt": event.attempt,
        "limit": event.limit,
        **{key: sum(item.get(key, 0) for item in items) for key in ("characters", "tokens")},
        "items": items,
    }
    lines = list(_lines(pack, _purpose(event)))
    if others := [f"{each.seq} ({_purpose(each)})" for each in reversed(packs) if each is not event]:
        lines += ["", f"Other packs, for `inspect --context EVENT`: {some(others, _MOST_OTHERS)}"]
    if holder:
        lines += [f"The texts are in event {holder.seq}.", next_line(f"boundline inspect {holder.seq}{flag}")]
    return Output({"session": session, "context": pack, "packs": listed}, lines)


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
    kept = [item for item in pack["items"] if item["characters"]]
    yield Line(f"The context for {purpose} (event {pack['seq']})", bold=True)
    yield f"{pack['characters']:,} of {pack['limit']:,} characters, about {pack['tokens']:,} tokens"
    width = max([6, *(len(item["source"]) for item in pack["items"])])
    heading = f"  {'source':<{width}}  {'chars':>7}  {'tokens':>6}  {'sha256':<8}  origin"
    indent = " " * heading.index("origin")

    def row(item: Mapping[str, Any], characters: int, tokens: int) -> str:
        size, cost = (f"{number:,}" if number else "-" for number in (characters, tokens))
        origin, short = " ".join(item["origin"].split()), (item["sha256"] or "-")[:8]
        return f"  {item['source']:<{width}}  {size:>7}  {cost:>6}  {short:<8}  {origin}"

    yield from ("", Line("Went in", bold=True), heading if kept else "  nothing")
    for item in kept:
        yield row(item, item["characters"], item.get("tokens", 0))
        if why := item.get("why"):
            yield f"{indent}  {why}"
        if item["characters_cut"]:
            yield Line(f"{indent}  {item['characters_cut']:,} more characters were cut: no room", "yellow")
    if rest := [item for item in pack["items"] if not item["characters"]]:
        yield from ("", Line("Left out", bold=True))
    for item in rest:
        yield row(item, item["characters_cut"], 0)
        yield Line(f"{indent}  {item.get('why_cut', 'no room')}", "yellow" if item.get("faulty") else None)
    if any(item.get("why_cut") == "no room" for item in pack["items"]):
        yield from ("", f"For more room: boundline config set max_context {2 * pack['limit']}")
