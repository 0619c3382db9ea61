"""Judging a command line, part by part."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from boundline_core.api import Finding, Services
from boundline_plugins._shared.sensitive import SECRET_FILE, listed, sensitive_kind
from boundline_plugins.shadow import programs
from boundline_plugins.shadow.files import denial, is_watched
from boundline_plugins.shadow.parsing import Part, Word, parse
from boundline_plugins.shadow.places import Places

_OPERATORS_OWN = ("boundline approve", "boundline reject", "boundline * --trust", "boundline guardian waive")


def judge(command: str, services: Services) -> list[Finding]:
    return list(dict.fromkeys(_Case(command, services).findings()))


class _Case:
    def __init__(self, command: str, services: Services) -> None:
        self.command, self.line, self.settings = command, parse(command), services.settings
        self.places = Places(services.root, [services.root])
        self.is_denied = listed(self.settings.deny_paths)
        checks = (line for check in self.settings.checks for line in (check.prepare, check.command) if line)
        self.checks = [parse(line).parts for line in checks]
        level = self.settings.shadow
        self.asks = level == "strict" or (level == "standard" and not self.settings.sandbox)

    def findings(self) -> Iterator[Finding]:
        line, number = self.line, 0
        if line.doubts:
            yield from self._denials(_rough_words(self.command))
            yield from self._ask(f"It would run a command that {line.doubts[0]}.")
        while number < len(line.parts):
            size = self._length_of_check_at(number)
            for part in line.parts[number : number + (size or 1)]:
                yield from () if size else self._part(part)
                if (values := part.values) and values[0] == "cd" and values[1:]:
                    self.places.enter(values[-1], surely=line.is_linear and part is line.parts[0])
            number += size or 1
        for word in line.reads:
            yield from self._arguments([word], f"< {word.text}", roaming=False)
        for word in line.writes:
            yield from self._redirect(word)

    def _length_of_check_at(self, number: int) -> int:
        """A check of several parts counts only whole, and where it is meant to run."""
        texts, at_home = (
            [part.text for part in self.line.parts[number:]],
            self.places.folders == [self.places.root],
        )
        whole = (parts for parts in self.checks if [part.text for part in parts] == texts[: len(parts)])
        return max(map(len, whole), default=0) if at_home else 0

    def _part(self, part: Part) -> Iterator[Finding]:
        expanded = [self.places.expand(word) for word in part.words]
        words = [name for names in expanded for name in names or ()]
        if words[:1] == ["echo"] and not part.assignments:  # what it is given is only shown
            yield from self._denials(["echo"])
            return
        known = bool(words) and None not in expanded
        reads = known and not part.assignments and programs.only_reads(words)
        yield from self._denials(words[:3] if reads else words, anywhere=not reads)
        yield from () if reads else self._denials(_rough_words(part.text))
        allowed = known and self._is_allowed([*part.assignments, *words])
        if not (reads or allowed or (known and self._narrows_a_check(part, words))):
            what = (
                "is neither a check nor known to only read"
                if known
                else "has words that only the shell can know"
            )
            yield from self._ask(f"It would run `{_brief(part.text)}`, which {what}.", part.text * known)
            allowed = True  # one question is enough
        elif words[0] == "cd" and (len(words) != 2 or words[1].startswith("-")):
            yield from self._ask(f"`{part.text}` may leave the workspace.", part.text)
        if words[:1] not in (["printf"], ["tr"]):
            yield from self._arguments(part.words[1:], part.text, roaming=allowed)
        if reads and self.settings.deny_paths and programs.reads_folders(words):
            yield from self._denied_within(words)

    def _is_allowed(self, words: Sequence[str]) -> bool:
        patterns = (pattern.split() for pattern in self.settings.allow_commands)
        return any(0 < len(each) <= len(words) and all(map(fnmatchcase, words, each)) for each in patterns)

    def _narrows_a_check(self, part: Part, words: Sequence[str]) -> bool:
        return any(
            parts[0].values
            and part.assignments in ((), parts[0].assignments)
            and programs.narrows(parts[0].values, words)
            for parts in self.checks
            if len(parts) == 1
        )

    def _denials(self, words: Sequence[str], *, anywhere: bool = True) -> Iterator[Finding]:
        """A denied command is known behind `sudo`, `env` or `sh -c`, and with options between its words."""
        for pattern in (*self.settings.deny_commands, *_OPERATORS_OWN):
            first, *rest = pattern.split() or [""]
            for start, word in enumerate(words if anywhere else words[:1]):
                if fnmatchcase(posixpath.basename(word), first) or word == first:
                    later = iter(words[start + 1 :])
                    if all(any(fnmatchcase(each, wanted) for each in later) for wanted in rest):
                        why = (
                            "for the operator alone"
                            if pattern in _OPERATORS_OWN
                            else "among the `deny_commands`"
                        )
                        yield Finding(message=f"`{pattern}` is {why}.", fix="Go on without it.")
                    break

    def _arguments(self, words: Sequence[Word], text: str, *, roaming: bool) -> Iterator[Finding]:
        for word in words:
            if (names := self.places.expand(word)) is None and not roaming:
                yield from self._ask(f"Only the shell can know what `{_brief(text)}` reads.")
            for path in (path for name in names or () for path in self.places.paths(name)):
                exists = os.path.lexists(self.places.root / path)
                if posixpath.isabs(path):
                    if exists and not roaming and path != "/dev/null":
                        yield from self._ask(
                            f"`{_brief(text)}` reaches outside the workspace, to {path}.", text
                        )
                elif self.is_denied(path) or self.is_denied(f"{path}/"):
                    yield denial(path)
                elif (exists and _holds_secrets(path)) and is_watched(path, self.settings):
                    yield self._question(f"`{_brief(text)}` names {path}, which may hold secrets.", text)

    def _denied_within(self, words: Sequence[str]) -> Iterator[Finding]:
        root = self.places.root
        operands = (
            path for word in words[2:] for path in self.places.paths(word) if not posixpath.isabs(path)
        )
        named = [path for path in operands if os.path.lexists(root / path)] or ["."]
        if any(self.is_denied(path) for folder in named for path in self.places.within(folder)):
            message = f"`{_brief(shlex.join(words))}` may show files that are among the `deny_paths`."
            yield Finding(
                message=message, fix="Name the files or folders to look in, or use the search tool."
            )

    def _redirect(self, word: Word) -> Iterator[Finding]:
        if (names := self.places.expand(word)) is None:
            yield from self._ask(f"It would write to {word.text}, a place that only the shell can know.")
        for path in (path for name in names or () for path in self.places.paths(name)):
            inside = not (posixpath.isabs(path) or {".git", ".boundline"} & set(path.lower().split("/")))
            if inside and self.is_denied(path):
                yield denial(path)
            elif not inside or is_watched(path, self.settings):
                kind = "outside the workspace" if posixpath.isabs(path) else sensitive_kind(path)
                yield from self._ask(
                    f"It would write to {path}{f', {kind}' * bool(kind)}.", always=f"write {path}"
                )

    def _ask(self, message: str, run: str = "", always: str = "") -> Iterator[Finding]:
        if self.asks:
            yield self._question(message, run, always)

    def _question(self, message: str, run: str = "", always: str = "") -> Finding:
        folders = [os.path.relpath(folder, self.places.root) for folder in self.places.folders]
        where = f" (in {' or '.join(folders)})" * (folders != ["."])
        always = always or (f"run {run}{where}" if run else "")
        return Finding(severity="risk", message=message, detail=f"$ {self.command}", always=always)


def _holds_secrets(path: str) -> bool:
    return bool(SECRET_FILE.search(path)) or path.startswith((".boundline/checkpoints", ".git/config"))


def _rough_words(text: str) -> list[str]:
    return re.findall(r"[^\s;&|()`$<>]+", re.sub(r"""["'\\]""", "", text))


def _brief(text: str) -> str:
    return text if len(text) <= 80 and "\n" not in text else f"{text.splitlines()[0][:77]}..."
