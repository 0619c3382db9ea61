"""Judging a change with no session: no lock is taken, and no file of the user's is written."""

import contextlib
import copy
import functools
import os
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import attrs

from boundline_core.checkout import copies, writes
from boundline_core.checkout.disk import Disk
from boundline_core.configuration import config
from boundline_core.configuration.config import Rules, Table
from boundline_core.errors import BoundlineError, EffectError, Exit, Suspend, some
from boundline_core.journal.events.base import CORE, Event
from boundline_core.journal.lookup import read_session
from boundline_core.journal.session import Session
from boundline_core.journal.store import MemoryJournal
from boundline_core.layout import RULE_FILES, Layout
from boundline_core.plugins.manager import Plugins
from boundline_core.records.capabilities import Capability, Guardian, Runner
from boundline_core.records.changes import Change
from boundline_core.records.findings import Evidence, Finding, Verdict
from boundline_core.records.protocols import Checkpoints
from boundline_core.records.tree import UNPROTECTED, Edit, Entry, Tree, outside
from boundline_core.runtime import gate, guardians
from boundline_core.runtime.reply_cache import Spool
from boundline_core.runtime.runtime import Runtime
from boundline_core.runtime.services import Services, services_for
from boundline_core.sessions.init import detect
from boundline_core.storage import MB, digest
from boundline_core.system.lock import writer_lives

C = TypeVar("C", bound=Capability)
MOST_BYTES = 1000 * MB  # of the changed files, which are held in memory


class Original(NamedTuple):
    """A file as it was before the change."""

    content: bytes | None  # a link's target; None if it is too large to hold
    mode: int  # as `st_mode`


def rules_of(layout: Layout, replaced: Mapping[str, bytes | None], flags: Table, *, only: bool) -> Rules:
    """The rules on disk, with some files `replaced`. Even so, a guardian that the disk's turn on is on."""
    rules = on_disk = config.resolve(layout, config.read_rules(layout), flags)
    if replaced:
        known = config.resolve(layout, files := _rule_files(layout, replaced), flags).settings
        added = [name for name in on_disk.settings.guardians if name not in known.enabled("guardians")]
        options = on_disk.settings.options.get("guardians", {})
        more = {"guardians": added, "options": {"guardians": {n: options[n] for n in added if n in options}}}
        rules = config.resolve(layout, files, config.merge(more, flags, additive=("guardians",)))
    settings = rules.settings
    named = {f"guardians.{name}" for name in flags.get("guardians", ())}
    others = [f"guardians.{name}" for name in settings.enabled("guardians") if only]
    disable = tuple(label for label in (*settings.disable, *others) if label not in named)
    return attrs.evolve(rules, settings=attrs.evolve(settings, disable=disable))


def with_detected_checks(layout: Layout, rules: Rules) -> Rules:
    """Where nothing is configured, the checks are those that `init` would write."""
    settings = rules.settings
    if "checks" in settings.enabled("guardians") and not (settings.checks or rules.files["config"]):
        settings = attrs.evolve(settings, checks=tuple(detect(layout, Plugins(settings.prefer))[1]))
    return attrs.evolve(rules, settings=settings)


def _rule_files(layout: Layout, replaced: Mapping[str, bytes | None]) -> dict[str, Table]:
    with tempfile.TemporaryDirectory(prefix="boundline-") as folder:
        stand_in = Layout(Path(folder))
        files = {path: layout.root / path for path in (*RULE_FILES, *layout.guardian_files())}
        contents = {path: file.read_bytes() for path, file in files.items() if file.is_file()}
        for path, content in {**contents, **replaced}.items():
            if content is not None:
                (stand_in.root / path).parent.mkdir(parents=True, exist_ok=True)
                (stand_in.root / path).write_bytes(content)
        try:
            return config.read_rules(stand_in)
        except BoundlineError as error:
            message = str(error).replace(f"{folder}/", "the base's ")
            raise BoundlineError(
                message[0].upper() + message[1:], code=error.code, next_command="boundline check --new-rules"
            ) from None


@contextlib.contextmanager
def begin(
    layout: Layout, rules: Rules, observers: Sequence[str], *, recorded: bool = True
) -> Iterator["Visit"]:
    with tempfile.TemporaryDirectory(prefix="boundline-", ignore_cleanup_errors=True) as scratch:
        visit = Visit(layout, rules, Path(scratch).resolve())
        try:
            for name in rules.settings.options.get("guardians", {}):
                visit.plugins.find("guardians", name)  # a misspelt table must not pass unnoticed
            visit.attach(observers)
            yield visit
            visit.spool.clear()
        except Suspend as suspension:
            raise suspension.error from None
        except BoundlineError:  # unlike a pause, the same replies would lead to it again
            visit.spool.clear()
            raise
        finally:
            visit.progress(CORE, "")  # nothing is under way any more
            visit.close()
            if recorded and layout.config.exists():
                with contextlib.suppress(OSError):  # a read-only checkout can be judged too
                    visit.journal.file_away()


class Visitor:
    """A command's handle on a visit."""

    def __init__(self, visit: "Visit") -> None:
        self._visit = visit

    def verify(self) -> Verdict:
        """What the guardians say of the change."""
        return self._visit.judge()

    def services(
        self, plugin: Capability, *, goal: str | None = None
    ) -> contextlib.AbstractContextManager[Services]:
        """Services under the name of `plugin`, which edit no file. The guardians see the `goal` too.

        If it is the current session's goal, its briefs come with it.
        """
        visit = self._visit
        visit.session.goal = goal
        with contextlib.suppress(BoundlineError):  # there is no workspace, or its session is damaged
            if goal and (session := read_session(visit.layout)).goal == goal:
                visit.session.briefs = session.briefs
        return services_for(self._visit, plugin.label, plugin)


class Held:
    """The `Checkpoints` of a visit: in memory, or else still where they lie."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._trees: dict[str, Tree] = {}
        self._contents: dict[str, bytes] = {}
        self._paths: dict[str, str] = {}

    def locate(self, tree: Tree) -> None:
        self._paths = {entry.digest: path for path, entry in tree.files.items()}

    def save(self, tree: Tree, room: int | None = None) -> bool:
        self._trees[tree.id] = tree
        return True

    def load(self, tree_id: str) -> Tree:
        return self._trees[tree_id]

    def put(self, content: bytes) -> str:
        self._contents[name := digest(content)] = content
        return name

    def get(self, digest: str) -> bytes:
        if (
            digest not in self._contents
            and self.put(self._disk.content(path := self._paths[digest])) != digest
        ):
            message = f"{path} changed while it was being read."
            raise BoundlineError(
                message, code="tree_changed", next_command="boundline check", exit_code=Exit.PAUSED
            )
        return self._contents[digest]

    def size(self) -> int:
        return 0  # nothing is on the disk

    def keep_only(self, trees: Collection[str], digests: Collection[str]) -> None:
        """All of it is freed when the visit ends."""


class _Thrifty(Plugins):
    """A slow guardian takes its baseline only when its turn comes, as a quick one may block first."""

    def get(self, kind: type[C], name: str) -> C:
        record = super().get(kind, name)
        if not (isinstance(record, Guardian) and record.slow and record.baseline):
            return record
        baseline, judge = record.baseline, record.check

        def check(change: Change, services: Services) -> Iterable[Finding | Evidence] | None:
            baseline(change, services)
            return judge(change, services)

        return cast(C, attrs.evolve(record, check=check, baseline=None))


class _Site(NamedTuple):
    disk: Disk
    tree: Tree


class Visit(Runtime):
    """The tree is read once before the guardians and once after, and not around each of their commands."""

    journal: MemoryJournal

    def __init__(self, layout: Layout, rules: Rules, scratch: Path) -> None:
        layout = copy.copy(layout)
        layout.running = scratch / "running"
        layout.running.mkdir()
        super().__init__(layout, MemoryJournal(layout.traces / "checks"), Session("0-check"), rules)
        self.is_current = self.capped = False
        self.plugins = _Thrifty(self.settings.prefer)
        self._scratch = scratch
        self._judged = self._tried = _Site(super().disk, Tree({}))
        del vars(self)["disk"]  # or `close` would save its hashes over the session's
        self._held = self._services[Checkpoints] = Held(self.disk)
        self._by_products: set[str] = set()
        self._is_partial = False  # some files on disk are left out
        self.spool = Spool(layout.root)

    def compare(self, originals: Mapping[str, Original | None], left_out: set[str]) -> None:
        found = self.disk.scan([path for path, old in originals.items() if old], (), afresh=True)
        tree = Tree({path: found.files[path] for path in outside(found.files, left_out)})
        self._judged, self._is_partial = _Site(self.disk, tree), found != tree
        self.conceal_secrets_in(found.files)
        self._take_base(originals, left_out)

    def judge(self) -> Verdict:
        tested = self.settings.checks and "checks" in self.settings.enabled("guardians")
        # In place, the checks would see what is left out, and a run would take their litter for its own work.
        if tested and (self._is_partial or writer_lives(self.layout)):
            self._judged = self._copy(self._scratch / "judged", {})
        guardians.take_baselines(self)
        verdict = gate.consult_on_change(self, "check")
        if moved := self._moved():
            finding = Finding(
                guardian="gate",
                message=f"Changed while the guardians ran, and so not judged: {some(moved)}.",
                fix="Check again. If a check rewrites them every time, stop it or have git ignore them.",
            )
            verdict = attrs.evolve(verdict, findings=(*verdict.findings, finding), proof="unverified")
        self.record("check.finished", f"Findings: {len(verdict.findings):,}.", verdict=verdict)
        return verdict

    def _take_base(self, originals: Mapping[str, Original | None], left_out: set[str]) -> None:
        tree, edits = self.scan(), {}
        for path, original in originals.items():
            now = tree.files.get(path)
            if now or path in left_out or not self.disk.entry(path):  # else it is never in a tree
                edits[path] = Edit(now, original and self._entry(original, now))
        changed = {path: now for path in edits if (now := tree.files.get(path)) and now.is_protected}
        if sum((self.root / path).lstat().st_size for path in changed) > MOST_BYTES:
            raise BoundlineError(
                f"The change holds more than {MOST_BYTES // MB:,} MB. Have git ignore what is bulky.",
                code="change_too_large",
                next_command="git status",
            )
        self._held.locate(tree)
        for entry in changed.values():  # before a check can rewrite them
            self._held.get(entry.digest)
        self.session.base = self.session.accepted = self.save(tree.after(edits)).id

    def _entry(self, original: Original, now: Entry | None) -> Entry:
        """Of the permissions, only the executable bit is part of a change."""
        content, mode = original
        if now and stat.S_IFMT(mode) == stat.S_IFMT(now.mode) and not (mode ^ now.mode) & stat.S_IXUSR:
            mode = now.mode
        if content is None or len(content) > self.settings.max_file_mb * MB:
            return Entry(f"{UNPROTECTED}original", mode)
        return Entry(self._held.put(content), mode)

    def _moved(self) -> list[str]:
        disk, tree = self._judged
        edits = tree.edits_to(disk.scan(tree.files, ())).items()
        return [p for p, edit in edits if edit.before and edit.is_protected and p not in self._by_products]

    def record(self, kind: str, summary: str, source: str = CORE, /, **data: Any) -> Event:
        event = super().record(kind, summary, source, **data)
        if (source, kind, data.get("effect")) == (CORE, "effect.finished", "ask") and "result" in data:
            self.spool.put(event.summary, event.data)
        return event

    def recorded(self, kind: str, key: str, request: str) -> Event | None:
        if kind == "ask" and key not in self.session.results and (kept := self.spool.get(key, request)):
            return super().record("effect.finished", f"{kept[0]} (kept from the last try)", **kept[1])
        return super().recorded(kind, key, request)

    def _reread(self) -> None:
        """No disk knows better than memory."""

    @property
    def _site(self) -> _Site:
        return self._tried if self.session.trial else self._judged

    @property
    def disk(self) -> Disk:
        return self._site.disk

    @property
    def root(self) -> Path:
        return self.disk.root

    def scan(self) -> Tree:
        return self._site.tree

    def edits(self, tree: Tree) -> dict[str, Edit]:
        """Here the edits under `.boundline/` are the author's, and not an operator's."""
        return self.base.edits_to(tree)

    def keep(self, content: bytes) -> str:
        raise EffectError("Without a session, no file is edited.")

    def shielded(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def without_by_products(self, among: Collection[str] | None) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def trial(self, contents: Mapping[str, bytes | None], notice: str) -> Iterator[None]:
        if self.session.trial:
            raise EffectError("Trials cannot be nested.")
        edits = {}
        for path, content in contents.items():
            if Edit(old := self.base.files.get(path), now := self.scan().files.get(path)).is_protected:
                edits[path] = Edit(now, None if content is None else self._entry_like(content, old, now))
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            self._tried = self._copy(Path(folder), edits)
            self.record("trial.started", f"In a copy: {notice}", edits=edits)
            try:
                yield
                removed = (path for path, edit in edits.items() if not edit.after)
                self._by_products.update(path for path in removed if os.path.lexists(self.root / path))
            finally:
                self.record("trial.finished", "The copy is dropped.")

    def _entry_like(self, content: bytes, *known: Entry | None) -> Entry:
        name = self._held.put(content)
        plain = next((entry.mode for entry in known if entry and not entry.is_link), writes.NEW_FILE)
        return next((entry for entry in known if entry and entry.digest == name), Entry(name, plain))

    def _copy(self, folder: Path, edits: Mapping[str, Edit]) -> _Site:
        """The judged tree with these edits, under the workspace's own name."""
        home, (disk, tree), runners = self.layout.root, self._judged, self.available(Runner)
        (place := folder / home.name).mkdir(parents=True)
        copies.lend_history(home, place)
        copies.copy_files(disk.root, place, (path for path in tree.files if path not in edits))
        for path, edit in edits.items():
            if edit.after:
                copies.put(place / path, self._held.get(edit.after.digest), edit.after)
        caches = {name for runner in runners for name in runner.caches}
        ignored = [path for path in self._ignored if path not in edits and Path(path).name not in caches]
        copies.copy_ignored(home, place, ignored, {name for each in runners for name in each.environments})
        return _Site(Disk(Layout(place), self.settings.max_file_mb * MB), tree.after(edits))

    @functools.cached_property
    def _ignored(self) -> list[str]:
        """First asked for before the first copy, and so of the workspace itself."""
        return self.disk.listing.ignored()
