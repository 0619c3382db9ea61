"""The secrets that a command has come across, and masks from then on."""

from collections.abc import Callable, Iterable

from boundline_core.journal.writer import JournalWriter
from boundline_core.records.protocols import Secrets
from boundline_core.system.secrets.redactor import Redactor


class KnownSecrets:
    """The `Secrets` service says what is one. It is loaded only once something is masked."""

    def __init__(self, service: Callable[[], Secrets], writer: JournalWriter) -> None:
        self._service, self._writer = service, writer
        self._redactor: Redactor | None = None

    @property
    def redactor(self) -> Redactor:
        if self._redactor is None:
            with self._writer.lock:
                self._redactor = self._redactor or self._first_redactor()
        return self._redactor

    def learn_from(self, paths: Iterable[str]) -> None:
        """Mask the values in those of these files that are for secrets."""
        self.redactor.conceal(self._service().in_files(paths))

    def is_for_secrets(self, path: str) -> bool:
        return self._service().is_for_secrets(path)

    def _first_redactor(self) -> Redactor:
        service = self._service()
        redactor = Redactor(service.in_text)
        redactor.conceal(service.in_files(self._writer.session.left_out))
        return redactor
