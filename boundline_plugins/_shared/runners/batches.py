"""Dividing file names among as many command lines as it takes."""

import os
import shlex
from collections.abc import Iterable, Iterator

_MOST_BYTES = 60_000  # well below what Linux allows for one word, which a command line is to bash


def batches(arguments: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for argument in arguments:
        length = len(os.fsencode(shlex.quote(argument))) + 1
        if batch and size + length > _MOST_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(argument)
        size += length
    if batch:
        yield batch
