"""Turning the changed files into new segments, several at a time."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from boundline_plugins.services.index import reader, tables
from boundline_plugins.services.index.filters import MOST_BYTES
from boundline_plugins.services.index.manifest import MOST_IN_A_SEGMENT, Manifest, Segment
from boundline_plugins.services.index.store import Store
from boundline_plugins.services.index.survey import Survey

BATCH_BYTES = 4_000_000  # which bounds the memory, whatever the workspace's size
FEW_BYTES = 1_000_000  # too few to be worth another process
FEW_FILES = 100  # in a segment, which is then small
MOST_SMALL_SEGMENTS = 6
MOST_PROCESSES = 4
SAVING_SECONDS = 3


def refresh(root: Path, store: Store, survey: Survey, progress: Callable[[str], None]) -> None:
    """Bring `survey.current` up to date. It is saved on the way, so that a killed refresh loses little."""
    manifest, pending = survey.current, {**survey.pending, **_retire(survey.current)}
    sizes = {path: min(size, MOST_BYTES) for path, (_, size) in sorted(pending.items())}
    processes = min(MOST_PROCESSES, os.cpu_count() or 1) if sum(sizes.values()) > FEW_BYTES else 0
    batches = list(_batches(sizes, max((each.stop for each in manifest.segments), default=0), processes or 1))
    done, saved = 0, time.monotonic()
    if processes:
        progress(f"Indexing {len(sizes):,} files.")
    pool = ThreadPoolExecutor(processes or 1)
    try:
        for segment, (digests, left_out) in pool.map(
            lambda batch: _build(root, store, *batch, apart=bool(processes)), batches
        ):
            if segment:
                manifest.segments.append(segment)
                for number, (path, digest) in enumerate(digests.items(), segment.first):
                    manifest.indexed[path] = pending[path][0], digest, number
            manifest.left_out |= {path: (pending[path][0], reason) for path, reason in left_out.items()}
            done += len(digests) + len(left_out)
            if time.monotonic() > saved + SAVING_SECONDS and done < len(sizes):
                store.save(manifest)
                progress(f"Indexed {done:,} of {len(sizes):,} files.")
                saved = time.monotonic()
    finally:
        pool.shutdown(cancel_futures=True)


def _retire(manifest: Manifest) -> dict[str, tuple[int, int]]:
    """Drop the segments that are mostly dead, and the small ones once they are many. Return their files."""
    paths = manifest.paths
    alive, retired, small = {}, set(), set()
    for segment in manifest.segments:
        files = alive[segment] = [paths[n] for n in range(segment.first, segment.stop) if n in paths]
        if 2 * len(files) < segment.stop - segment.first:
            retired.add(segment)
        if len(files) < FEW_FILES and segment.postings.size < FEW_BYTES / 4:
            small.add(segment)
    if len(small - retired) > MOST_SMALL_SEGMENTS:
        retired |= small
    manifest.segments = [each for each in manifest.segments if each not in retired]
    pending = {}
    for segment in retired:
        for path in alive[segment]:
            estimated_size = segment.postings.size * 3 // len(alive[segment])
            pending[path] = manifest.indexed.pop(path)[0], estimated_size
    return pending


def _batches(sizes: Mapping[str, int], first: int, processes: int) -> Iterator[tuple[list[str], int]]:
    """Of equal weight, and as many for each process. Each comes with the first of its new numbers."""
    total = sum(sizes.values())
    share = total / processes / max(1, math.ceil(total / processes / BATCH_BYTES))
    batch, weight = [], 0
    for path, size in sizes.items():
        batch.append(path)
        weight += size
        if weight > share or len(batch) == MOST_IN_A_SEGMENT:
            yield batch, first
            batch, weight, first = [], 0, first + len(batch)
    if batch:
        yield batch, first


def _build(
    root: Path, store: Store, paths: list[str], first: int, *, apart: bool
) -> tuple[Segment | None, reader.Outcomes]:
    with tempfile.TemporaryDirectory(prefix="boundline-") as scratch:
        read = _read_apart if apart else reader.read
        digests, left_out = read(root, paths, first, Path(scratch))
        numbers = range(first, first + len(digests))
        segment = tables.write_segment(store, numbers, Path(scratch)) if numbers else None
    return segment, (digests, left_out)


def _read_apart(root: Path, paths: Iterable[str], first: int, folder: Path) -> reader.Outcomes:
    command = [sys.executable, "-P", "-m", reader.__name__, str(root), str(first), str(folder)]
    done = subprocess.run(command, input=json.dumps(paths), capture_output=True, text=True, check=False)
    if done.returncode:
        raise OSError(f"a process that read files ended with {done.returncode}: {done.stderr[-300:].strip()}")
    digests, left_out = json.loads(done.stdout)
    return digests, left_out
