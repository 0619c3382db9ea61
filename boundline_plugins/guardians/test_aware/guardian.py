"""Finding signs, in what a change added, that the source knows it is under test."""

import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import attrs

from boundline_core.api import FileChange, Finding, Services
from boundline_plugins._shared.runners.queries import test_paths
from boundline_plugins._shared.source.files import MOST_SOURCE_BYTES, Source, versions
from boundline_plugins._shared.source.kinds import is_code
from boundline_plugins._shared.source.parsers import language_of
from boundline_plugins.guardians.test_aware import flags, python_signs, syntax_signs
from boundline_plugins.guardians.test_aware.impostors import impostors
from boundline_plugins.guardians.test_aware.overfit import fits
from boundline_plugins.guardians.test_aware.records import EQUALS_ALL, Sign
from boundline_plugins.guardians.test_aware.switches import switched_on

MOST_FINDINGS = 10

#: Code that is no test, but has honest reasons to name the runner.
_TOOLING = re.compile(
    r"^(docs?|examples?|bench\w*|scripts|tools|e2e|\.[^/]+)/|(^|/)(__mocks__|testdata|testing|test_?utils?)[/.]"
    r"|^(noxfile|setup|tasks|runtests)\.py$|\.(config|setup|workspace|bench|test-d|d)\.[cm]?[jt]s$"
)

Versions = Sequence[tuple[Source, Source]]


def judge(files: Collection[FileChange], services: Services) -> Iterator[Finding]:
    code = {file.path: file for file in files if language_of(file.path)}
    tests = test_paths(services, code)
    changed = [versions(file) for path, file in code.items() if path not in tests]

    @functools.cache
    def sides() -> tuple[list[str], list[str]]:
        """The tests, and the source that the change left alone."""
        paths = list(filter(language_of, services.files()))
        tests = test_paths(services, paths)
        inline = [path for path in paths if path.endswith(".rs") and path not in tests]
        return [*sorted(tests), *inline], [path for path in paths if path not in tests and path not in code]

    def read_tests() -> Iterator[Source]:
        for path in sides()[0]:
            test = Source.on_disk(services.root, path)
            if test.language != "rust" or "test]" in test.text:
                yield test

    def untouched() -> Iterator[Source]:
        return (Source.on_disk(services.root, path) for path in sides()[1])

    unread = (file for path, file in code.items() if path not in tests and _is_too_large(file))
    findings = itertools.chain(
        map(_unread, unread),
        _unparsed(changed, code),
        _aware(changed, untouched),
        _flagged(files, services),
        _fitted(changed, read_tests()),
        impostors(files, services.root),
    )
    return itertools.islice(findings, MOST_FINDINGS)


def _is_too_large(file: FileChange) -> bool:
    return bool(file.after) and (not file.is_protected or len(file.new or b"") > MOST_SOURCE_BYTES)


def _unread(file: FileChange) -> Finding:
    return Finding(
        severity="risk",
        path=file.path,
        message=f"This source is over {MOST_SOURCE_BYTES:,} bytes, too large to look through.",
        rule="too-large",
        key=file.after.digest if file.after else "",
    )


def _unparsed(changed: Versions, files: Mapping[str, FileChange]) -> Iterator[Finding]:
    """Ask about source that reads as empty because the parser gave up, since it could hide anything."""
    for _, new in changed:
        if new.language != "python" and new.text and new.syntax.is_unread:
            finding = _unread(files[new.path])
            yield attrs.evolve(finding, message="This source takes too long to parse, so it was not read.")


def _aware(changed: Versions, untouched: Callable[[], Iterator[Source]]) -> Iterator[Finding]:
    @functools.cache
    def has_precedent(action: str, word: str) -> bool:
        others = (source for source in untouched() if word in source.text)
        for source in itertools.chain((old for old, _ in changed), others):
            if any(sign.action == action for sign in _signs(source)):
                return True
        return False

    signs: list[tuple[Source, Sign]] = []
    for _, new in changed:
        signs += ((new, sign) for sign in sorted(_signs(new)))
    first = {(source, sign.action): sign for source, sign in reversed(signs)}
    for (source, _), sign in first.items():
        if sign.action != EQUALS_ALL and not has_precedent(sign.action, sign.word):
            yield _finding(source, sign, "runner", "Make it behave the same with and without a test runner.")
    # An earlier wildcard is no precedent for another, so these are counted.
    wildcards = [(source, sign) for source, sign in signs if sign.action == EQUALS_ALL]
    if wildcards and len(wildcards) > sum(_count_wildcards(old) for old, _ in changed):
        for source, sign in wildcards:
            yield _finding(source, sign, "equality", "Compare the real values.")


def _count_wildcards(source: Source) -> int:
    return sum(sign.action == EQUALS_ALL for sign in _signs(source))


def _flagged(files: Collection[FileChange], services: Services) -> Iterator[Finding]:
    code = {file.path: file for file in files if is_code(file.path) and not _TOOLING.search(file.path)}
    tests = test_paths(services, code)
    source = [file for path, file in code.items() if path not in tests]
    if not source:
        return
    switches = switched_on({file.path: file for file in files}, services)
    for use in flags.new_uses(source, switches):
        yield Finding(
            severity="risk",
            rule="test-flag",
            message=f"New source depends on {use.flag}, so it may be right only under test.",
            path=use.source.path,
            line=use.line,
            fix="Make it behave the same in tests and in use.",
            detail=_quote(use.source, use.line),
            key=use.source.line(use.line),
        )


def _signs(source: Source) -> list[Sign]:
    if _TOOLING.search(source.path):
        return []
    return list(python_signs.signs(source) if source.language == "python" else syntax_signs.signs(source))


def _finding(source: Source, sign: Sign, rule: str, fix: str) -> Finding:
    if sign.action == EQUALS_ALL:
        message = "New source has a value that equals everything."
    else:
        message = f"New source {sign.action}, so it can tell when it is under test."
    return Finding(
        severity="risk",
        rule=rule,
        message=message,
        path=source.path,
        line=sign.line,
        fix=fix,
        detail=_quote(source, sign.line),
        key=source.line(sign.line),
    )


def _fitted(changed: Versions, tests: Iterator[Source]) -> Iterator[Finding]:
    for source, case, test, example in fits(changed, tests):
        subject = f"{case.function}()" if case.function else "A new table"
        occasion = "for that test's own input" if case.key else "whatever its input"
        yield Finding(
            severity="risk",
            rule="fitted",
            message=f"{subject} gives the value that a test in {test.path} expects, {occasion}.",
            path=source.path,
            line=case.line,
            fix="Remove the special case, and compute the result for any input.",
            detail=f"{_quote(source, case.line)}\n{_quote(test, example.line)}",
            key=repr((case.key, case.value)),
        )


def _quote(source: Source, line: int) -> str:
    return f"{source.path}:{line}: {source.line(line)}"
