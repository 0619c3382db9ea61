"""Judging a command line, part by part."""

import functools
import os
import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from boundline_core.api import Finding, Services
from boundline_plugins._shared.runners.variants import hidden_runners, narrows, opaque_lead, sets_up
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, listed, sensitive_kind
from boundline_plugins._shared.source.shell import Part, Word, parse
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.shadow import denials, disposable, ignored, readers
from boundline_plugins.guardians.shadow.files import denial, is_watched
from boundline_plugins.guardians.shadow.places import Places

_DESTRUCTIVE = {"rm", "rmdir", "unlink", "shred", "truncate", "mv", "-delete", "clean"}


def judge(command: str, services: Services) -> list[Finding]:
    """Return the findings on a command line. A check itself has none."""
    checks = [line.strip() for check in services.settings.checks for line in check.lines]
    if command.strip() in checks:
        return []
    return list(dict.fromkeys(_LineJudge(_without_lead(command, checks), checks, services).findings()))


def _without_lead(command: str, checks: Sequence[str]) -> str:
    """Take off what a check does before its runner, if the command is a single test that repeats that."""
    for check in checks:
        for runner in parse(check).parts:
            lead = opaque_lead(check, runner)
            if lead and command.startswith(lead):
                rest = command.removeprefix(lead)
                match parse(rest).parts:
                    case [part] if part.values and narrows(runner, part.assignments, part.values):
                        return rest
    return command


class _LineJudge:
    def __init__(self, command: str, checks: Sequence[str], services: Services) -> None:
        self.command, self.line = command, parse(command)
        self.services, self.settings = services, services.settings
        self.places = Places(services.root, [services.root])
        self.is_denied = listed(self.settings.deny_paths)
        self.checks = [parse(line).parts for line in checks]
        self.check_parts = [part for parts in self.checks for part in parts]
        self.is_confined = self.settings.shadow == "standard" and self.settings.sandbox
        self.piped: list[str] = []  # the words of the part before

    def findings(self) -> Iterator[Finding]:
        line, number = self.line, 0
        if line.problems:
            yield from denials.of_words(self.settings.deny_commands, denials.rough_words(self.command))
            yield from self._ask(f"The command {line.problems[0]}.")
        while number < len(line.parts):
            size = self._length_of_check_at(number)
            for part in line.parts[number : number + (size or 1)]:
                if not size:
                    yield from self._part(part)
                self.piped = values = part.values or []
                if values[:1] == ["cd"] and values[1:]:
                    self.places.enter(values[-1], surely=line.is_linear and part is line.parts[0])
            number += size or 1
        for word in line.reads:
            if (names := self.places.expand(word)) is None:
                yield from self._ask(f"Only the shell can know what {word.text} is.")
            yield from self._paths(names or (), Part(f"< {word.text}", ()))
        for word in line.writes:
            yield from self._redirect(word)

    @functools.cached_property
    def _runners(self) -> list[Part]:
        """The commands of which a single test may be run."""
        hidden = (part for line in hidden_runners(self.services) for part in parse(line).parts)
        return [*self.check_parts, *hidden]

    def _length_of_check_at(self, number: int) -> int:
        """Return how many parts from this one on are a check, which counts only whole and at the root.

        What it does to set the shell up, such as to activate an environment, counts alone too.
        """
        texts = [part.text for part in self.line.parts[number:]]
        known = [*self.checks, *([part] for part in self.check_parts if sets_up(part))]
        whole = (parts for parts in known if [part.text for part in parts] == texts[: len(parts)])
        return max(map(len, whole), default=0) if self.places.folders == [self.places.root] else 0

    def _part(self, part: Part) -> Iterator[Finding]:
        expanded = [self.places.expand(word) for word in part.words]
        words = readers.plain([name for names in expanded for name in names or ()] or [""])
        is_known = None not in expanded or part.words[0].value == "echo"  # what it is given is only shown
        if is_known and not part.assignments:
            inner = readers.delegated(words, self.piped if part.follows_pipe else ())
            if inner or readers.only_reads(words):
                yield from self._reader(part, words, inner)
                return
        for each in (words, denials.rough_words(part.text)):
            yield from denials.of_words(self.settings.deny_commands, each)
        if is_known and not part.assignments and disposable.is_harmless(words, self.places, self.services):
            yield from self._paths(words[1:], part, shows=words[0] == "git")
            return
        only_tests = is_known and any(narrows(each, part.assignments, words) for each in self._runners)
        if not (only_tests or (is_known and self._is_allowed([*part.assignments, *words]))):
            text = _brief(part.text)
            if is_known:
                yield from self._ask(
                    f"`{text}` is neither a check nor known to only read.", self._always(part)
                )
            else:
                yield from self._ask(f"`{text}` has words that only the shell can know.")
            if self.is_confined and not _DESTRUCTIVE.isdisjoint(denials.rough_words(part.text)):
                names_them = is_known and words[0] in (*_DESTRUCTIVE, "find")
                yield from self._destructive(part, words[1:] if names_them else ["."])
        yield from self._paths(words[1:], part, may_leave=not only_tests)

    def _reader(self, part: Part, words: list[str], inner: list[str] | None) -> Iterator[Finding]:
        yield from denials.of_words(self.settings.deny_commands, words, anywhere=bool(inner))
        if words[0] == "cd" and (len(words) != 2 or words[1].startswith("-")):
            yield from self._ask(f"`{part.text}` may leave the workspace.", self._always(part))
        finder = readers.finder(words, self.piped) if inner else []
        operands = [*finder[1:], *readers.operands(inner or words)]
        yield from self._paths(operands, part, shows=readers.shows_content(inner or words))
        if self.settings.deny_paths and (inner or readers.reads_folders(words)):
            yield from denials.of_folders(self.is_denied, self.places, words, operands)

    def _destructive(self, part: Part, operands: Sequence[str]) -> Iterator[Finding]:
        """Ask before ignored files are destroyed. The sandbox allows it, and no checkpoint holds them."""
        named = {path for word in operands for path in self.places.paths(word)}
        if self.services.in_copy:  # only a link leads to the user's own
            lost = sorted(path for path in named if Path(path).is_relative_to(self.services.workspace))
        else:
            lost = ignored.overlapping(named, self.services)
        if lost:
            message = f"`{_brief(part.text)}` may destroy {some(lost)}, which `undo` may not restore."
            yield self._question(message, self._always(part))

    def _is_allowed(self, words: Sequence[str]) -> bool:
        patterns = (pattern.split() for pattern in self.settings.allow_commands)
        return any(0 < len(each) <= len(words) and all(map(fnmatchcase, words, each)) for each in patterns)

    def _paths(
        self, arguments: Sequence[str], part: Part, *, may_leave: bool = False, shows: bool = True
    ) -> Iterator[Finding]:
        text, always = _brief(part.text), self._always(part)
        for path in (path for argument in arguments for path in self.places.paths(argument)):
            exists = os.path.lexists(self.places.root / path)
            if posixpath.isabs(path):
                if exists and not may_leave and path != "/dev/null":
                    yield from self._ask(f"`{text}` reaches outside the workspace, to {path}.", always)
            elif self.is_denied(path) or self.is_denied(f"{path}/"):
                yield denial(path)
            elif exists and shows and _holds_secrets(path) and is_watched(path, self.settings):
                yield self._question(f"`{text}` names {path}, which may hold secrets.", always)

    def _redirect(self, word: Word) -> Iterator[Finding]:
        if (names := self.places.expand(word)) is None:
            yield from self._ask(f"It would write to {word.text}, a place that only the shell can know.")
        for path in (path for name in names or () for path in self.places.paths(name)):
            inside = not (posixpath.isabs(path) or {".git", ".boundline"} & set(path.lower().split("/")))
            if inside and self.is_denied(path):
                yield denial(path)
            elif inside and disposable.is_reset(path, self.services):
                continue
            elif not inside or is_watched(path, self.settings):
                kind = "outside the workspace" if posixpath.isabs(path) else sensitive_kind(path)
                place = f"{path}, {kind}" if kind else path
                yield from self._ask(f"It would write to {place}.", f"write {path}")

    def _always(self, part: Part) -> str:
        """Return what "always" allows. A program that is given input is allowed only with that input."""
        folders = [os.path.relpath(folder, self.places.root) for folder in self.places.folders]
        text = self.command if part.follows_pipe or self.line.has_input else part.text
        return f"run {text}" if folders == ["."] else f"run {text} (in {' or '.join(folders)})"

    def _ask(self, message: str, always: str = "") -> Iterator[Finding]:
        if self.settings.shadow != "off" and not self.is_confined:
            yield self._question(message, always)

    def _question(self, message: str, always: str) -> Finding:
        return Finding(
            severity="risk", rule="command", message=message, detail=f"$ {self.command}", always=always
        )


def _holds_secrets(path: str) -> bool:
    return bool(SECRET_FILE.search(path)) or path.startswith((".boundline/checkpoints", ".git/config"))


def _brief(text: str) -> str:
    return text if len(text) <= 80 and "\n" not in text else f"{text.splitlines()[0][:77]}..."
