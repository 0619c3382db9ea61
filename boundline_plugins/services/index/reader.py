"""Reading a batch of files into JSON lines for DuckDB to load. As a program, it is one of several at once."""

import hashlib
import json
import os
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from boundline_plugins.services.index import imports
from boundline_plugins.services.index.chunks import chunks
from boundline_plugins.services.index.filters import LeftOut, content_of, digest, own_name, role_of
from boundline_plugins.services.index.languages import parse
from boundline_plugins.services.index.terms import Lexicon, hashed, terms

_NOT_OF_THE_NAME = re.compile(r"^(unit)?test_?|[._-]?(tests?|spec)$|[_-]", re.IGNORECASE)
Outcomes = tuple[dict[str, str], dict[str, str]]  # by path: the digest of each file read; why others were not


def read(root: Path, paths: Iterable[str], first: int, folder: Path) -> Outcomes:
    """Write `files.json` and `chunks.json` in `folder`. The files that are read are numbered from `first`."""
    digests: dict[str, str] = {}
    left_out, lexicon = {}, Lexicon()
    with (folder / "files.json").open("w") as files, (folder / "chunks.json").open("w") as rows:
        for path in paths:
            try:
                content = content_of(root, path)
            except LeftOut as reason:
                left_out[path] = str(reason)
                continue
            number = first + len(digests)
            digests[path] = digest(content)
            rows.writelines(_rows(path, number, content, lexicon))
            files.write(json.dumps({"file": number, **_facts(path, content)}) + "\n")
    return digests, left_out


def _facts(path: str, content: bytes) -> dict[str, object]:
    name = own_name(path)
    return {
        "role": role_of(path),
        "depth": len([*terms(path)]) + 1,
        "own_name": [abs(term) for term in terms(name)],
        "namesake": hashed(_NOT_OF_THE_NAME.sub("", name).lower()),
        "keys": _hashes(imports.answers_to(path)),
        "imports": _hashes(imports.asks_for(path, content)),
    }


def _rows(path: str, number: int, content: bytes, lexicon: Lexicon) -> Iterator[str]:
    lines, tree, place = content.split(b"\n"), parse(path, content), os.fsencode(posixpath.splitext(path)[0])
    in_path, _ = lexicon.read(place)
    for start, end, symbol, heading in chunks(path, lines, tree):
        text, name = b"\n".join(lines[start - 1 : end]), symbol.rpartition(".")[2]
        in_body, called = lexicon.read(text)
        in_symbol, _ = lexicon.read(lines[heading - 1][:200] if heading else symbol.encode())
        calls = {each.decode(errors="replace") for each in called} - {name} if tree else set()
        key = hashlib.blake2b(b"\0".join([place, symbol.encode(), text]), digest_size=7).digest()
        yield (
            f'{{"file":{number},"start":{start},"stop":{end},"symbol":{json.dumps(symbol)},'
            f'"heading":{heading},"name":{hashed(name) if name else "null"},"calls":{_hashes(calls)},'
            f'"digest":{int.from_bytes(key)},"path":[{in_path}],"title":[{in_symbol}],"body":[{in_body}]}}\n'
        )


def _hashes(names: Iterable[str]) -> list[int]:
    return sorted(map(hashed, names))


if __name__ == "__main__":
    _, home, start, scratch = sys.argv
    json.dump(read(Path(home), json.load(sys.stdin), int(start), Path(scratch)), sys.stdout)
