"""`boundline index`."""

import contextlib
import shlex
import time
from collections.abc import Iterator

import click

from boundline_core.api import (
    BoundlineError,
    Exit,
    IndexStatus,
    Line,
    Output,
    Retriever,
    command,
    dump,
    next_line,
    open_workspace,
)
from boundline_plugins._shared.text.wording import count, gist
from boundline_plugins.tools.retrieval import descriptions, hooks

SEARCH = 'boundline index search "QUERY"'
_ADVICE = {
    "missing": "boundline index refresh",
    "stale": "boundline index refresh",
    "damaged": "boundline index rebuild",
    "ready": SEARCH,
}


@command("search", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="QUERY", nargs=-1)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, metavar="N", help="Files to show (10).")
def search(words: tuple[str, ...], limit: int) -> Output:
    """Find the files that are about QUERY, best first."""
    query = _given(" ".join(words), "query", SEARCH)
    with _retriever() as retriever:
        files = descriptions.by_file(retriever.search(query, limit), limit)
    lines: list[str | Line] = [] if files else ["Nothing matches. Try other words."]
    for best, *others in files:
        lines.append(Line(descriptions.place(best), bold=True))
        if best.why:
            lines.append(f"    {best.why}")
        lines += [f"    also {descriptions.lines_of(other)}  {other.symbol}".rstrip() for other in others]
    results = [{**dump(best), "others": dump(others)} for best, *others in files]
    return Output({"query": query, "results": results}, lines)


@command("related")
@click.argument("symbol")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="Lines of each kind (20).")
def related(symbol: str, limit: int) -> Output:
    """List the definitions, callers, callees and tests of SYMBOL, such as total or Cart.total."""
    symbol = _given(symbol, "symbol", "boundline index related SYMBOL")
    with _retriever() as retriever:
        found = retriever.related(symbol)
    data = {"symbol": symbol, **dump(found)}
    if any(descriptions.groups(found).values()):
        return Output(data, descriptions.outline(found, limit))
    name = gist(symbol, 100)
    advice = next_line(f"boundline index search {shlex.quote(name)}")
    return Output(data, [f"No function or class is named {name}, or uses it.", advice])


@command("refresh")
def refresh() -> Output:
    """Index the files that have changed."""
    with _retriever() as retriever:
        return _refreshed(retriever)


@command("rebuild")
def rebuild() -> Output:
    """Delete the index, and index every file anew."""
    with _retriever() as retriever:
        retriever.clean()
        return _refreshed(retriever)


@command("clean")
def clean() -> Output:
    """Delete the index."""
    with _retriever() as retriever:
        retriever.clean()
        return Output(dump(retriever.status()), ["There is no index now. The next search makes one."])


@command("status")
def status() -> Output:
    """Show what the index holds, and whether it is behind."""
    with _retriever() as retriever:
        return _status_output(retriever.status())


@command("doctor")
def doctor() -> Output:
    """Check every stored byte, and say how to mend what is wrong."""
    with _retriever() as retriever:
        found = retriever.status(thorough=True)
    is_faulty = found.problems or found.state == "damaged"
    return _status_output(found)._replace(exit_code=Exit.REJECTED if is_faulty else Exit.DONE)


index = click.Group(
    "index",
    commands=[search, related, refresh, status, rebuild, clean, doctor, hooks.group],
    help="Search the code, and look after its index.",
)


@contextlib.contextmanager
def _retriever() -> Iterator[Retriever]:
    with open_workspace().service(Retriever) as retriever:
        yield retriever


def _given(text: str, what: str, usage: str) -> str:
    if not text.strip():
        raise BoundlineError(f"The {what} is empty.", code=f"{what}_empty", next_command=usage)
    return text.strip()


def _refreshed(retriever: Retriever) -> Output:
    began = time.monotonic()
    found = retriever.refresh()
    summary = f"Caught up with {count(found.changed_count, 'file')} in {time.monotonic() - began:,.1f} s."
    return _status_output(found, summary if found.changed_count else "No file has changed.")


def _status_output(found: IndexStatus, *before: str) -> Output:
    behind = f", and {count(found.changed_count, 'file')} changed since" if found.changed_count else ""
    headline = {
        "missing": Line("There is no index yet. The first search makes one."),
        "ready": Line(f"The index is ready: {count(found.files_count, 'file')}.", "green"),
        "stale": Line(f"The index is stale: {count(found.files_count, 'file')}{behind}.", "yellow"),
        "damaged": Line("The index is damaged.", "red"),
    }[found.state]
    details = [f"  {f'{label}:':<10}{text}" for label, text in found.details.items()]
    problems = [Line(problem, "red") for problem in found.problems]
    advice = _ADVICE["stale" if found.problems and found.state == "ready" else found.state]
    return Output(
        {**dump(found), "next_command": advice}, [*before, headline, *details, *problems, next_line(advice)]
    )
