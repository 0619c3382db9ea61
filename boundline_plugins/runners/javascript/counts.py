"""Gathering V8's counts: from the probe's logs, and from the dumps of the tests' subprocesses."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from boundline_core.api import Invocation
from boundline_plugins._shared.runners.reports import MOST_REPORT_BYTES, own_path
from boundline_plugins.runners.javascript.scripts import Script, line_lengths, units, unwrapped
from boundline_plugins.runners.javascript.source_maps import find_map


class Counts:
    """The scripts that ran, and what may have run besides. Paths are relative to the root."""

    def __init__(self, probe: Path, invocation: Invocation, unwatched: Collection[str]) -> None:
        self._root, self._unwatched = invocation.root, unwatched
        self._scripts: dict[tuple[str, object], Script | None] = {}
        self.unmapped: set[str] = set()  # scripts that differ from their files, and have no map
        self.unseen: set[str] = set()  # files that ran where nothing was counted
        self.lost: list[list[str]] = []  # the commands of processes that left no dump
        self.is_blind = False  # some tests were not counted at all
        self.is_taken = False  # the project's own coverage took the counts
        self._has_counts = False
        self._missed = Counter[str]()  # how many more times each test file ran than it was watched
        dumps = {probe / "dumps"}
        try:
            for log in probe.glob("*.coverage"):
                dumps |= self._read_log(log)
            since = (probe / "orders.json").stat().st_mtime_ns
            for folder in dumps:
                fresh = [file for file in folder.glob("coverage-*.json") if file.stat().st_mtime_ns >= since]
                self.is_taken |= not fresh and folder != probe / "dumps"
                for file in fresh:
                    self._read_dump(json.loads(_read(file)))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self.is_blind = True
        self.is_blind |= not self._has_counts or any(times > 0 for times in self._missed.values())

    def sources(self) -> set[str]:
        """Return the project's files that the scripts were made from, as far as their maps go back."""
        files = {file for script in self._scripts.values() if script for file in script.sources}
        return self.unmapped.union(filter(None, (own_path(file, self._root) for file in files)))

    def scripts_of(self, source: Path) -> Iterator[Script]:
        return (script for script in self._scripts.values() if script and source in script.sources)

    def _read_log(self, log: Path) -> set[Path]:
        """Take in the log of one process. Return the folders that hold the project's own dumps."""
        dumps, is_running, lost = set(), False, []
        for line in map(json.loads, _read(log).splitlines()):
            match line["event"]:
                case "script":
                    path = own_path(Path(line["path"]), self._root)
                    if path and (script := self._from_text(path, Path(line["text"]))):
                        script.add(line["functions"])
                case "running":
                    is_running = True
                case "counted":
                    is_running, lost = False, line["lost"]
                    self._has_counts = True
                case "ran":
                    self._missed[line["file"]] += 1
                case "watched":
                    self._missed[line["file"]] -= 1
                case "shared":
                    dumps.add(Path(line["dumps"]))
                case "unseen":
                    self.unseen.update(
                        filter(None, (own_path(Path(each), self._root) for each in line["files"]))
                    )
                case "taken":
                    self.is_taken = True
                case _:
                    self.is_blind = True
        self.is_blind |= is_running
        self.lost += lost
        return dumps

    def _read_dump(self, dump: Mapping[str, Any]) -> None:
        self._has_counts = True
        for entry in dump["result"]:
            url = entry["url"]
            if "/node_modules/" in url or not url.startswith(("file:///", "/")):
                continue
            path = own_path(Path(unquote(urlsplit(url).path)), self._root)
            if path and path not in self._unwatched:
                cached = dump.get("source-map-cache", {}).get(url)
                if script := self._from_dump(path, entry["functions"], cached):
                    script.add(entry["functions"])

    def _from_dump(self, path: str, functions: list[Any], cached: Mapping[str, Any] | None) -> Script | None:
        """A dump lacks the script's text. Only its length tells whether that was the file's."""
        file = self._root / path
        if cached and cached.get("data") and cached.get("lineLengths"):
            key = path, cached["data"]["mappings"]
            if key not in self._scripts:
                self._scripts[key] = Script(file, cached["lineLengths"], (cached["data"], file.parent))
            return self._scripts[key]
        whole = functions[0]["ranges"][0]
        if whole["startOffset"] == 0 and whole["endOffset"] == units(_on_disk(file)):
            return self._from_text(path, file)
        self.unmapped.add(path)
        return None

    def _from_text(self, path: str, text: Path) -> Script | None:
        """Return the script for a file of the project's, given the file that has the code that ran."""
        if (path, text) not in self._scripts:
            file, (shift, code) = self._root / path, unwrapped(_on_disk(text))
            source_map = find_map(code, file)
            is_plain = not source_map and _is_same(code, _on_disk(file))
            self._scripts[path, text] = None
            if source_map or is_plain:
                self._scripts[path, text] = Script(file, line_lengths(code), source_map, shift)
            else:
                self.unmapped.add(path)
        return self._scripts[path, text]


def _is_same(code: str, original: str) -> bool:
    """Return whether all of a file's code is in its place. Node strips types by putting spaces there."""
    pairs = zip(code.removeprefix("\ufeff"), original.removeprefix("\ufeff"), strict=False)
    return len(code) >= len(original) - 1 and all(ours in (theirs, " ", ";") for ours, theirs in pairs)


def _on_disk(file: Path) -> str:
    return _read(file).decode(errors="replace") if file.is_file() else ""


def _read(file: Path) -> bytes:
    if file.stat().st_size > MOST_REPORT_BYTES:
        raise ValueError(f"{file} is too large")
    return file.read_bytes()
