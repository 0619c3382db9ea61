"""Keeping the stored index in step with the files, and whole."""

from boundline_core.api import Services
from boundline_plugins._shared.text.wording import count
from boundline_plugins.services.index import tables, vectors
from boundline_plugins.services.index.embedding import Embedder
from boundline_plugins.services.index.manifest import Manifest
from boundline_plugins.services.index.store import Damaged, Store
from boundline_plugins.services.index.survey import Survey, survey


class Updater:
    """Brings a store up to date with the checkout. The caller holds the store's lock."""

    def __init__(self, store: Store, services: Services) -> None:
        self.store, self._services = store, services
        self._progress = services.progress

    def survey(self, known: Manifest | None, *, thorough: bool = False) -> Survey:
        suspicious = thorough or self.store.stale_mark.exists()
        entries = self._services.entries() if known and self._services.in_copy else {}
        return survey(
            self._services.root,
            known or Manifest(),
            self._services.settings.deny_paths,
            {path: entry.digest for path, entry in entries.items() if not entry.is_link},
            suspicious=suspicious,
        )

    def catch_up(self) -> Survey:
        try:
            known = self.store.load()
        except Damaged as cause:
            self._services.record("rebuilding", f"Rebuilding the index, as {cause}.")
            known = None
        found = self.survey(known)
        if found.changed or not known:
            from boundline_plugins.services.index.segments import refresh

            refresh(self._services.root, self.store, found, self._progress)
        if found.current != known:
            self.store.save(found.current)
        self.store.stale_mark.unlink(missing_ok=True)
        return found

    def embed(self, manifest: Manifest, embedder: Embedder, most: int | None) -> int:
        """Add the vectors that are missing, unless they are more than `most`. Return how many still are."""
        if manifest.model != embedder.identity:
            manifest.model, manifest.vectors = embedder.identity, []
        with tables.connect() as database:
            database.execute(tables.views(self.store, manifest))
            wanted = vectors.missing(database)
            if not wanted or (most is not None and len(wanted) > most):
                return len(wanted)
            if most is None:
                self._progress(f"Embedding {count(len(wanted), 'chunk')}.")
            vectors.compact(database, self.store, manifest)
        vectors.embed(self._services.root, self.store, manifest, wanted, embedder, self._progress)
        self.store.save(manifest)
        return 0
