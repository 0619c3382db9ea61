"""Changes to files, and the actions that guardians judge before they happen."""

import difflib
import io
from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

import attrs

from boundline_core.records.findings import Evidence, Finding, Proof
from boundline_core.records.merge import merge
from boundline_core.records.models import Request
from boundline_core.records.races import Effort
from boundline_core.records.tasks import Outcome, Plan, Step
from boundline_core.records.tree import Edit, Entry


@attrs.frozen(kw_only=True)
class FileChange:
    """One file. The bytes of one that is too large for checkpoints are not kept, and read as empty."""

    path: str
    before: Entry | None
    after: Entry | None
    _read: Callable[[str], bytes] = attrs.field(eq=False, repr=False)

    @property
    def is_new(self) -> bool:
        return self.before is None

    @property
    def is_deleted(self) -> bool:
        return self.after is None

    @property
    def is_protected(self) -> bool:
        return Edit(self.before, self.after).is_protected

    @property
    def old(self) -> bytes | None:
        return self._bytes(self.before)

    @property
    def new(self) -> bytes | None:
        return self._bytes(self.after)

    def added_lines(self) -> list[tuple[int, str]]:
        """The number and text of each line that the file did not have before, or not that often."""
        old, new = ([] if not side or b"\0" in side else _lines(side) for side in (self.old, self.new))
        start = next(
            (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
        )
        while min(len(old), len(new)) > start and old[-1] == new[-1]:
            del old[-1], new[-1]
        had, added = Counter(old[start:]), []
        for number, line in enumerate(new[start:], start + 1):
            had[line] -= 1
            if had[line] < 0:
                added.append((number, line))
        return added

    def applied_to(self, content: bytes) -> bytes | None:
        """Another version of the file, with this change merged in. None if the two overlap."""
        return merge(self.old or b"", content, self.new or b"")

    def _bytes(self, entry: Entry | None) -> bytes | None:
        if entry is None:
            return None
        return self._read(entry.digest) if entry.is_protected else b""

    def diff(self) -> str:
        """A unified diff."""
        old, new = self.old or b"", self.new or b""
        names = (
            "/dev/null" if self.is_new else f"a/{self.path}",
            "/dev/null" if self.is_deleted else f"b/{self.path}",
        )
        if not self.is_protected:
            return "Files {} and {} differ, and are too large for checkpoints\n".format(*names)
        if b"\0" in old or b"\0" in new:
            return "Binary files {} and {} differ\n".format(*names)
        sides = ([line.decode(errors="replace") for line in io.BytesIO(side)] for side in (old, new))
        lines = difflib.unified_diff(next(sides), next(sides), *names)
        body = "".join(
            line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines
        )
        if self.before and self.after and self.before.mode != self.after.mode:
            modes = f"old mode {self.before.mode:o}\nnew mode {self.after.mode:o}\n"
            return "diff --git {} {}\n".format(*names) + modes + body
        return body or "Files {} and {} differ in existence only\n".format(*names)


def _lines(content: bytes) -> list[str]:
    return [line.rstrip("\n") for line in io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace")]


class Original(NamedTuple):
    """A file as it was before the change."""

    content: bytes | None  # a link's target; None if it is too large to hold
    mode: int  # as `st_mode`


@attrs.frozen(kw_only=True)
class Change:
    """Everything that differs from the session's start, and what it is being judged for."""

    files: tuple[FileChange, ...]
    base: str  # the id of the tree at the start
    tree: str  # the id of the tree on disk
    accepted: str  # the id of the tree that the last finished step left, or the base
    recent: tuple[str, ...] = ()  # the paths that have changed since then, but for `paperwork`
    paperwork: tuple[str, ...] = ()  # documents that plan or track the work, and are not the work
    plan: Plan | None = None  # None without a session
    step: Step | None = None  # the step just worked on, if any
    final: bool = True  # whether passing completes the session
    evidence: tuple[Evidence, ...] = ()  # from the guardians that have run before this one


@attrs.frozen(kw_only=True)
class Action:
    """An effect that is about to happen, or an attempt that is about to begin."""

    kind: Literal["attempt", "ask", "run", "read", "write", "tool"]  # the last is an agent's own
    summary: str
    path: str | None = None
    command: str | None = None
    trusted: bool = False  # the operator named this command
    file: FileChange | None = None  # what a write would do
    request: Request | None = None
    planning: bool = False  # the core fills this in


@attrs.frozen
class Revision:
    """A change to one file: `revise` turns its text into the new one, and None is no file on either side.

    It may raise `EffectError` to refuse. Without `revise` the path itself is deleted, even a link.
    To `create` is refused where a file exists; `revise` is given the text of one that the session deleted.
    """

    path: str
    revise: Callable[[str | None], str | None] | None
    verb: Literal["edit", "create", "delete"] = "edit"


@attrs.frozen(kw_only=True)
class Patch:
    """One of several independent tries at a task, and what the guardians say of it."""

    number: int
    outcome: Outcome
    files: tuple[FileChange, ...]  # from the tree that every try starts from
    findings: tuple[Finding, ...] = ()
    proof: Proof = "unverified"
    stays: str = ""  # why it could not be taken back. It is then the one to keep
    tree: str | None = None  # that the guardians judged
    effort: Effort = attrs.Factory(Effort)
