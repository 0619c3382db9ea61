"""`memory list`, `forget` and `promote`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from boundline_core.api import (
    BoundlineError,
    Line,
    Output,
    Workspace,
    command,
    dump,
    next_line,
    open_workspace,
    require_operator,
    write_atomically,
)
from boundline_plugins._shared.sessions.initial_files import PROJECT_DOCS
from boundline_plugins._shared.text.wording import count, gist, some
from boundline_plugins.context.memory import store
from boundline_plugins.context.memory.store import Learning

_LIST = "boundline memory list"


@command("list")
@click.argument("ids", metavar="[ID]...", nargs=-1)
def list_learnings(ids: Sequence[str]) -> Output:
    """List the fixes that were learnt, or show some in full."""
    root = _workspace().root
    learnings = _chosen(store.read(root), ids) if ids else store.read(root)
    data = {"learnings": [_data(each, root) for each in learnings]}
    if not learnings:
        return Output(data, ["Nothing is learnt yet. A run learns when it mends a failure and completes."])
    lines = [line for each in learnings for line in _lines(each, root, in_full=bool(ids))]
    advice = f"boundline memory promote {learnings[0].id}" if ids else f"{_LIST} ID"
    return Output(data, [*lines, next_line(advice)])


@command("forget")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Forget everything, even in a damaged file.")
def forget(ids: Sequence[str], everything: bool) -> Output:
    """Forget learnings. What was promoted stays in docs/project/."""
    if bool(ids) == everything:
        raise click.UsageError("Name the learnings to forget, or give --all.", click.get_current_context())
    require_operator("change the memory")
    workspace = _workspace()
    with workspace.locked():
        try:
            learnings = store.read(workspace.root)
        except BoundlineError as error:
            if not everything or error.code != "learnings_damaged":
                raise
            (workspace.root / store.FILE).unlink()
            return Output({"forgotten": []}, [f"Deleted {store.FILE}, which was damaged."])
        if gone := learnings if everything else _chosen(learnings, ids):
            store.write(workspace.root, (each for each in learnings if each not in gone))
    return Output({"forgotten": [each.id for each in gone]}, [f"Forgot {count(len(gone), 'learning')}."])


@command("promote")
@click.argument("id")
def promote(id: str) -> Output:
    """Write a learning to docs/project/. Commit it there, and later plans read it."""
    require_operator("change the memory")
    workspace = _workspace()
    with workspace.locked():
        (learning,) = _chosen(store.read(workspace.root), [id])
        file = workspace.root / (path := _page(learning))
        if not file.resolve().is_relative_to(workspace.root):
            message = f"{path} leads out of the workspace through a link, so nothing was written."
            raise BoundlineError(message, code="path_outside", next_command=f"ls -l docs {PROJECT_DOCS}")
        written = not file.exists()
        if written:
            file.parent.mkdir(parents=True, exist_ok=True)
            page = f"# {gist(learning.pattern.error, 80)}\n\n{learning}\n"
            write_atomically(file, page.encode(errors="backslashreplace"))
    message = f"Wrote {path}. Edit it as you like." if written else f"{path} exists, and was left as it is."
    return Output(
        {"id": learning.id, "path": path, "created": written}, [message, next_line(f"git add {path}")]
    )


def _workspace() -> Workspace:
    if not (workspace := open_workspace()).initialized:
        message = f"There is no Boundline workspace in {workspace.root}."
        raise BoundlineError(message, code="workspace_missing", next_command="boundline init")
    return workspace


def _chosen(learnings: Sequence[Learning], ids: Sequence[str]) -> list[Learning]:
    """Return the learnings with these ids. The start of an id will do."""
    chosen = {}
    for id in ids:
        found = [each for each in learnings if id and each.id.startswith(id.lower())]
        if len(found) != 1:
            candidates = some([each.id for each in found])
            message = f"{id!r} may be any of {candidates}." if found else f"No learning has the id {id!r}."
            raise BoundlineError(message, code="learning_unknown", next_command=_LIST)
        chosen[found[0].id] = found[0]
    return list(chosen.values())


def _page(learning: Learning) -> str:
    return f"{PROJECT_DOCS}/learnings/{learning.id}.md"


def _data(learning: Learning, root: Path) -> dict[str, Any]:
    return {
        **dump(learning),
        "promoted": _page(learning) if (root / _page(learning)).exists() else None,
    }


def _lines(learning: Learning, root: Path, *, in_full: bool) -> Iterator[str | Line]:
    notes = [f"confirmed on {learning.confirmed[:10]}"]
    if learning.helped:
        notes.append(f"helped in {count(len(learning.helped), 'run')}")
    if learning.missed:
        notes.append(f"no help in the last {count(len(learning.missed), 'run')}")
    if (root / _page(learning)).exists():
        notes.append("promoted")
    yield Line(f"{learning.id}  {gist(learning.pattern.error, 300 if in_full else 100)}", bold=True)
    yield f"  Failed  {learning.pattern.name}"
    yield f"  Fix     {some(learning.paths, 3)}; {', '.join(notes)}"
    if in_full:
        yield f"  Goal    {learning.goal}"
        for line in learning.fix.splitlines():
            yield Line(f"    {line}", {"+": "green", "-": "red"}.get(line[:1]))


memory = click.Group(
    "memory",
    commands=[list_learnings, forget, promote],
    help="List, forget and promote the fixes that runs have learnt.",
)
