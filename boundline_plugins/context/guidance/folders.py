"""Folders of guidance: the workspace's own, and those that packages ship."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from boundline_core.api import ContextItem, GuidancePack, Services
from boundline_plugins._shared.secrets.sensitive import listed
from boundline_plugins._shared.sessions.initial_files import (
    MOST_BYTES,
    InitialFiles,
    Unreadable,
    decode,
    is_hidden,
    is_markdown,
)
from boundline_plugins._shared.text.wording import some
from boundline_plugins.context.guidance.scopes import STAGES, parse

FOLDER = ".boundline/guidance"


def gather(
    initial: InitialFiles, focus: Callable[[], list[str]], stage: str, services: Services
) -> Iterator[ContextItem]:
    own, left_out = initial.folder(FOLDER)
    yield from left_out
    for path in initial.files:
        name = path.removeprefix(f"{FOLDER}/")
        if name != path and not (is_markdown(name) or is_hidden(name)):
            yield ContextItem(origin=path, left_out="its name does not end in `.md`", faulty=True)
    for path in own:
        yield _item(path, path, functools.partial(initial.read, path), focus, stage)
    overrides = {path.removeprefix(f"{FOLDER}/").lower(): path for path in own}
    packs = list(services.available(GuidancePack))
    for policy in services.policies:
        if (policy.folder / "guidance").is_dir():
            packs.append(GuidancePack(name=policy.name, folder=policy.folder / "guidance"))
    locked = {policy.name for policy in services.policies if "guidance" in policy.locked}
    for pack in packs:
        files = {file.relative_to(pack.folder).as_posix(): file for file in pack.folder.rglob("*")}
        if not (names := sorted(filter(is_markdown, files))):
            reason = f"its package has no Markdown file in {pack.folder}"
            yield ContextItem(origin=f"The pack {pack.name}", left_out=reason, faulty=True)
        for name in names:
            origin = f"{name} of the pack {pack.name}"
            if pack.name not in locked and (override := overrides.get(name.lower())):
                yield ContextItem(origin=origin, left_out=f"overridden by {override}")
            else:
                yield _item(origin, None, functools.partial(_shipped, files[name], pack), focus, stage)


def _shipped(file: Path, pack: GuidancePack) -> str:
    try:
        if file.is_symlink() and not file.resolve().is_relative_to(pack.folder.resolve()):
            raise Unreadable("it is a link that leads out of the pack")
        with file.open("rb") as stream:
            return decode(stream.read(MOST_BYTES + 1))
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from None


def _item(
    origin: str, path: str | None, read: Callable[[], str], focus: Callable[[], list[str]], stage: str
) -> ContextItem:
    try:
        text, patterns, stages = parse(read())
    except Unreadable as cause:
        return ContextItem(origin=origin, left_out=str(cause), faulty=True)
    item = functools.partial(ContextItem, origin=origin, path=path)
    if stage not in stages:
        return item(text=text, left_out=f"out of scope: it is for the {stages[0]} stage")
    if not patterns:
        return item(
            text=text, why="it always applies" if stages == STAGES else f"it is for the {stage} stage"
        )
    scope = ", ".join(patterns)
    if not (matching := list(filter(listed(patterns), focus()))):
        return item(text=text, left_out=f"out of scope: no file in hand matches {scope}")
    return item(
        text=text and f"[For the files that match {scope}.]\n{text}", why=f"it covers {some(matching, 3)}"
    )
