"""The `retriever` service. Every answer begins by catching up with the files on disk.

The index is kept in the workspace, and describes the checkout.
"""

import contextlib
import functools
import os
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from boundline_core.api import BoundlineError, IndexStatus, Match, Related, Service, Services, hookimpl
from boundline_plugins._shared import extras
from boundline_plugins._shared.providers.hub import Unavailable
from boundline_plugins._shared.text.wording import count
from boundline_plugins.services.index import tables, vectors
from boundline_plugins.services.index.embedding import Embedder, ExtraMissing
from boundline_plugins.services.index.manifest import Manifest
from boundline_plugins.services.index.question import understand
from boundline_plugins.services.index.snapshot import Snapshot
from boundline_plugins.services.index.store import Damaged, Store
from boundline_plugins.services.index.survey import Survey
from boundline_plugins.services.index.updater import Updater

FOLDER = ".boundline/context-intelligence"
MOST_EMBEDDED_IN_PASSING = 300  # chunks, which take a search a few seconds
MOST_KEPT_OPEN = 10_000  # files; the tables of more take too much memory to keep between questions


@attrs.frozen(kw_only=True)
class Options:
    vectors: bool = False
    model: str = "Xenova/all-MiniLM-L6-v2"


class Index:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._options: Options = services.options
        self._store = Store(services.workspace / FOLDER)
        self._resources = contextlib.ExitStack()
        self._lock = threading.Lock()  # a question leaves its own tables in the database
        self._snapshot: Snapshot | None = None
        self._has_warned = False

    def close(self) -> None:
        self._close_snapshot()
        self._resources.close()

    def search(self, query: str, limit: int) -> Sequence[Match]:
        question = understand(query)
        if not (question.terms or question.names):
            return []
        with self._caught_up() as manifest:
            if not manifest.indexed:
                return []
            embedder = self._embedder_for(manifest)
            snapshot = self._snapshot_of(manifest)
            del manifest  # so that a large one and the search do not take memory at once
            found = snapshot.search(question, limit, embedder)
        return [self._masked(match) for match in found]

    def related(self, symbol: str) -> Related:
        with self._caught_up() as manifest:
            if not manifest.indexed:
                return Related()
            found = self._snapshot_of(manifest).related(symbol)
        groups = attrs.asdict(found, recurse=False)
        return Related(**{name: tuple(map(self._masked, each)) for name, each in groups.items()})

    def refresh(self) -> IndexStatus:
        updater = Updater(self._store, self._services)
        with _writing(self._store):
            found = updater.catch_up()
            if self._options.vectors and found.current.segments:
                try:
                    embedder = Embedder(
                        self._options.model, self._services.workspace, self._services.progress
                    )
                except Unavailable as cause:
                    raise self._without_vectors(cause) from cause
                updater.embed(found.current, embedder, None)
            return self._status(found, is_stale=False)

    def status(self, *, thorough: bool = False) -> IndexStatus:
        if not self._store.folder.exists():
            return IndexStatus(state="missing")
        with self._store.locked():
            try:
                if not (known := self._store.load()):
                    return IndexStatus(state="missing")
                found = Updater(self._store, self._services).survey(known, thorough=thorough)
                status = self._status(found, is_stale=bool(found.changed) or self._store.stale_mark.exists())
            except (Damaged, OSError) as cause:
                return IndexStatus(state="damaged", problems=(f"In {FOLDER}/, {cause}.",))
        problems = self._model_problems() if thorough and self._options.vectors else ()
        return attrs.evolve(status, files_count=len(known.indexed), problems=problems)

    def clean(self) -> None:
        if self._store.folder.exists():
            with _failing_clearly(f"rm -r {FOLDER}"):
                self._store.clean()

    @functools.cached_property
    def _updater(self) -> Updater:
        """Where no index can be kept, the files are searched through one that lasts for this command."""
        place = self._store.folder if self._store.folder.exists() else self._store.folder.parent
        if place.is_dir() and not self._store.folder.is_symlink() and os.access(place, os.W_OK):
            return Updater(self._store, self._services)
        scratch = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="boundline-"))
        return Updater(Store(Path(scratch, "index")), self._services)

    @contextlib.contextmanager
    def _caught_up(self) -> Iterator[Manifest]:
        with self._lock, _writing(self._updater.store), tables.translating_errors():
            yield self._updater.catch_up().current
            if self._snapshot and self._snapshot.files_count > MOST_KEPT_OPEN:
                self._close_snapshot()

    def _snapshot_of(self, manifest: Manifest) -> Snapshot:
        if not (self._snapshot and self._snapshot.stands_for(self._services.root, manifest)):
            self._close_snapshot()
            self._snapshot = Snapshot(self._services.root, self._updater.store, manifest)
        return self._snapshot

    def _close_snapshot(self) -> None:
        if self._snapshot:
            self._snapshot.close()

    def _masked(self, match: Match) -> Match:
        mask = self._services.redactor.mask
        return attrs.evolve(match, symbol=mask(match.symbol), why=mask(match.why))

    def _embedder_for(self, manifest: Manifest) -> Embedder | None:
        """None unless every chunk has its vector, or can be given it now."""
        if not self._embedder:
            return None
        if missing := self._updater.embed(manifest, self._embedder, MOST_EMBEDDED_IN_PASSING):
            self._do_without(f"`boundline index refresh` has {missing:,} chunks to embed.")
            return None
        return self._embedder

    @functools.cached_property
    def _embedder(self) -> Embedder | None:
        """A search downloads nothing, and does without a model that it cannot have."""
        try:
            return (
                Embedder(self._options.model, self._services.workspace, None)
                if self._options.vectors
                else None
            )
        except Unavailable as cause:
            self._do_without(self._advice(cause))
            return None

    def _model_problems(self) -> tuple[str, ...]:
        try:
            Embedder(self._options.model, self._services.workspace, None)
        except Unavailable as cause:
            return (self._advice(cause),)
        return ()

    def _advice(self, cause: Unavailable) -> str:
        error = self._without_vectors(cause)
        return f"{error} Run `{error.next_command}`."

    def _do_without(self, reason: str) -> None:
        if not self._has_warned:
            self._services.record("words_alone", f"Searching by words alone. {reason}")
        self._has_warned = True

    def _without_vectors(self, cause: Unavailable) -> BoundlineError:
        message = f"The embedding model {self._options.model} cannot be had: {cause}."
        if isinstance(cause, ExtraMissing):
            return BoundlineError(
                message, code="extra_missing", next_command=extras.install_command("vectors")
            )
        if "download" in str(cause):
            again = "boundline index refresh"
        else:
            again = "boundline config set options.services.retriever.model NAME"
        return BoundlineError(message, code="model_unavailable", next_command=again)

    def _status(self, found: Survey, *, is_stale: bool) -> IndexStatus:
        manifest, chunks, missing = found.current, 0, 0
        if manifest.segments:
            with tables.connect() as database:
                same_model = manifest.model.rpartition(" ")[0] == self._options.model
                usable = manifest if same_model else attrs.evolve(manifest, vectors=[])
                database.execute(tables.views(self._store, usable))
                [(chunks,)] = database.execute("SELECT count(*) FROM chunks").fetchall()
                missing = len(vectors.missing(database)) if self._options.vectors else 0
        reasons = found.unread + Counter(reason for _, reason in manifest.left_out.values())
        embedded = self._options.model
        if missing:
            embedded += f", with {count(missing, 'chunk')} to embed"
        details = {
            "Chunks": f"{chunks:,}",
            "Left out": ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common()),
            "Vectors": embedded if self._options.vectors else "off",
            "Size": f"{sum(table.size for table in manifest.stored()) / 1e6:,.1f} MB in {FOLDER}/",
        }
        return IndexStatus(
            state="stale" if is_stale or missing else "ready",
            files_count=len(manifest.indexed),
            changed_count=found.changed,
            details={label: text for label, text in details.items() if text},
        )


@contextlib.contextmanager
def _writing(store: Store) -> Iterator[None]:
    with _failing_clearly("boundline index rebuild"):
        store.folder.parent.mkdir(exist_ok=True)
        with store.locked():
            yield
        store.sweep()


@contextlib.contextmanager
def _failing_clearly(advice: str) -> Iterator[None]:
    try:
        yield
    except (OSError, Damaged) as error:
        message = f"The index in {FOLDER}/ cannot be used: {error}. Its folder may be deleted at any time."
        raise BoundlineError(message, code="index_failed", next_command=advice) from error


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="retriever", build=Index, options=Options)]
