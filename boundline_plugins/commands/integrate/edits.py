"""What each settings file is to become. Nothing is written here."""

import codecs
import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import attrs

from boundline_core.api import BoundlineError
from boundline_plugins.commands.integrate import entries, receipts
from boundline_plugins.commands.integrate.hosts import Host
from boundline_plugins.commands.integrate.launcher import server_entry

Editor = Callable[[bytes], bytes]


@attrs.frozen(kw_only=True)
class Edit:
    """None stands for no file."""

    name: str
    file: Path
    before: bytes | None
    after: bytes | None
    receipt: receipts.Receipt  # to keep from then on


def additions(root: Path, host: Host, words: list[str], *, retries: int, local: bool) -> list[Edit]:
    """The server's file comes first. It may be the hooks' file too."""
    hook_file = host.hooks.files[-1 if local else 0]
    entry, line = server_entry(root, host, words), entries.hook_line(host, words, retries)
    adders: dict[str, list[Editor]] = {host.file: [partial(entries.with_server, host=host, entry=entry)]}
    adders.setdefault(hook_file, []).append(partial(entries.with_hooks, host=host, line=line))
    edits = []
    for name, remove in _removers(host).items():
        if name in adders:
            edits.append(_adding(root, name, _in_turn(adders[name]), remove))
        elif _has_hooks(root / name, host):
            edits.append(_removing(root, name, remove))
    return edits


def removals(root: Path, host: Host) -> list[Edit]:
    edits = []
    for name, remove in _removers(host).items():
        if name != host.hooks.local_file or _has_hooks(root / name, host):
            edits.append(_removing(root, name, remove))
    return edits


def read(file: Path) -> bytes | None:
    return file.read_bytes() if os.path.lexists(file) else None


def text_of(content: bytes | None) -> bytes:
    return (content or b"").removeprefix(codecs.BOM_UTF8)


def _adding(root: Path, name: str, add: Editor, remove: Editor) -> Edit:
    file = root / name
    with _refusing(file, wanted=add(b"").decode().rstrip()):
        before = read(file)
        after = _edited(before, add)
        is_first = _edited(before, remove) == (before or b"")
        bare = _unless_empty(_edited(after, remove), file)
        receipt = receipts.receipt_for(file, before, bare) if is_first else receipts.find(file)
    return Edit(name=name, file=file, before=before, after=after, receipt=receipt)


def _removing(root: Path, name: str, remove: Editor) -> Edit:
    file = root / name
    with _refusing(file):
        before = after = read(file)
        if before and (bare := _edited(before, remove)) != before:
            after = receipts.find(file).restored(_unless_empty(bare, file))
    return Edit(name=name, file=file, before=before, after=after, receipt=receipts.Receipt())


def _removers(host: Host) -> dict[str, Editor]:
    """For each of the host's files, what takes Boundline out of it."""
    steps: dict[str, list[Editor]] = {host.file: [partial(entries.without_server, host=host)]}
    for name in host.hooks.files:
        steps.setdefault(name, []).insert(0, partial(entries.without_hooks, host=host))
    return {name: _in_turn(editors) for name, editors in steps.items()}


def _in_turn(editors: Sequence[Editor]) -> Editor:
    def edit(text: bytes) -> bytes:
        for editor in editors:
            text = editor(text)
        return text

    return edit


def _has_hooks(file: Path, host: Host) -> bool:
    """The state of a file without Boundline's hooks is no concern."""
    with contextlib.suppress(OSError):
        return entries.hook_words(host).encode() in file.read_bytes()
    return False


def _edited(content: bytes | None, editor: Editor) -> bytes:
    text = text_of(content)
    text.decode()  # raises unless it is UTF-8
    edited = editor(text)
    if editor(edited) != edited:  # which parses the result too
        raise ValueError("its layout is one that cannot be edited safely")
    return (content or b"").removesuffix(text) + edited


def _unless_empty(content: bytes, file: Path) -> bytes | None:
    return None if re.fullmatch(rb"\s*(\{\s*\})?\s*", text_of(content)) and not file.is_symlink() else content


@contextlib.contextmanager
def _refusing(file: Path, wanted: str = "") -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RecursionError) as error:
        by_hand = f" Fix it, or merge this into it by hand:\n{wanted}" if wanted else ""
        raise BoundlineError(
            f"Cannot edit {file}: {_cause(error)}. No file was changed.{by_hand}",
            code="host_settings_invalid",
            next_command=f"${{EDITOR:-vi}} {shlex.quote(str(file))}",
        ) from None


def _cause(error: Exception) -> str:
    match error:
        case FileNotFoundError():
            return "it is a link that leads nowhere"
        case OSError():
            return str(error.strerror).lower()
        case UnicodeDecodeError():
            return "it is not UTF-8 text; save it as UTF-8"
        case RecursionError():
            return "it is nested too deeply"
    return str(error).rstrip(".")
