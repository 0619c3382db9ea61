"""How often each failure has come back."""

import attrs

from boundline_plugins.guardians.breaker.signatures import Failure, is_closer


@attrs.define
class _Record:
    best: Failure
    latest: Failure
    moment: object
    files: int  # that had been edited by then
    times: float


@attrs.define
class Failures:
    _records: dict[int, _Record] = attrs.Factory(dict)
    _fewest: dict[str, int] = attrs.Factory(dict)

    @property
    def worst(self) -> tuple[int, str]:
        """How often the most frequent one has come, and its name."""
        counts = ((int(record.times + 1e-9), record.latest.name) for record in self._records.values())
        return max(counts, default=(0, ""))

    def are_fewer(self, source: str, count: int) -> bool:
        """Return whether this source has fewer failures than ever. If so, all counts start again."""
        if count >= self._fewest.setdefault(source, count):
            return False
        self._fewest[source] = count
        self._records.clear()
        return True

    def add(self, failure: Failure, moment: object, files: int) -> bool:
        """Count it, once for each `moment`. Return whether it is new, or closer to passing.

        It does not count against work that is spreading to more `files`, or closing in on a number.
        """
        record = self._records.get(failure.signature)
        if record is None:
            self._records[failure.signature] = _Record(failure, failure, moment, files, failure.weight)
            return failure.weight == 1
        if record.moment == moment:
            return False
        new_files_needed = 2 if failure.numbers == record.latest.numbers else 1
        spreads = files - record.files >= new_files_needed
        closer = is_closer(failure, record.best)
        if closer:
            record.best = failure
        elif not spreads:
            record.times += failure.weight
        record.latest, record.moment, record.files = failure, moment, files
        return closer

    def lower_to(self, times: int) -> None:
        for record in self._records.values():
            record.times = min(record.times, times)
