"""What is kept of a failure, and when two failures are alike."""

import builtins
import functools
import re
from collections.abc import Callable, Iterable, Iterator

import attrs

from boundline_core.api import CheckResult, Finding, TestResult
from boundline_plugins._shared.text.wording import gist

MOST_FAILURES = 50  # of one check
LONGEST = 300
LEAST_SHARED = 3  # words that two errors must share, to be alike wherever they happen
_THROWN = re.compile(r"(?m)^(?:E +|\s*)(?:[\w.]*\.)?(\w*(?:Error|Exception|Warning)\b.*|assert .*)")
_RAISED = re.compile(r"(?m)^(?:E {3})?(?:[a-z_][\w.]*\.)?([A-Z][a-z]+[A-Z]\w*: .*)")
_ERROR_LINE = re.compile(r"(?im)^.*\b(?:error|panic|fatal|fail|expect|want|assert|missing|cannot).*")
_KIND = re.compile(r"[A-Z]\w*(?:Error|Exception|Warning)\b|[A-Z][a-z]+[A-Z]\w*(?=: )")
_ASSERTS = re.compile(
    r"(?i)assert|\bexpect\(|\bexpected values\b|\bwant\b|\bto (?:be|equal|deeply|strictly)\b"
)
_NOISE = re.compile(r"\S*[/\\]\S*|\S+\.\w+:\d+|\b0x\w+|\b[0-9a-f]{8,}\b|\[secret[^\]]*\]")
_HELPERS = re.compile(r"assert|expect|to[A-Z]|test|(?:strict|deep|deepStrict)?[eE]qual$|raises|approx|get$")
_COLOR = re.compile(r"\x1b\[[\d;]*m")
_BUILT_IN = frozenset(dir(builtins))
#: The checks are known by their results. The others say nothing of the code, or too much.
_IGNORED_GUARDIANS = ("checks", "gate", "worker", "secrets", "shadow")


@attrs.frozen(order=True, cache_hash=True)
class Pattern:
    name: str  # of the test, check or guardian
    kind: str  # such as `KeyError`, or a guardian's rule. Failures of different kinds are never alike.
    error: str
    subjects: tuple[str, ...] = ()  # the test, the functions that it called, the source that raised


def likeness(one: Pattern, other: Pattern) -> float:
    """Return how alike two failures are, from 0 to 1.

    An error that says little, such as an assertion, needs a common subject.
    """
    if one.kind != other.kind:
        return 0
    ours, theirs = _words(one), _words(other)
    overlap = len(ours & theirs) / len(ours | theirs) if ours or theirs else 1
    if not set(one.subjects).isdisjoint(other.subjects):
        vague = one.kind == "assertion" or max(len(ours), len(theirs)) < LEAST_SHARED
        return (1 + overlap + (one.name == other.name)) / 3 if vague or overlap >= 1 / 3 else 0
    if one.kind != "assertion" and overlap > 2 / 3 and len(ours & theirs) >= LEAST_SHARED:
        return overlap / 2
    return 1 / 2 if ours and (one.name, ours) == (other.name, theirs) else 0


def of_checks(results: Iterable[CheckResult], scrub: Callable[[str], str]) -> Iterator[Pattern]:
    for result in results:
        if result.passed:
            continue
        failing = [test for test in result.tests if test.failing]
        yield from (_of_test(test, scrub) for test in failing[:MOST_FAILURES])
        if not failing and (error := _error_in(scrub(result.output[-4000:]))):
            yield Pattern(gist(scrub(result.command), LONGEST), _kind(error), error)


def of_findings(findings: Iterable[Finding], scrub: Callable[[str], str]) -> Iterator[Pattern]:
    for each in findings:
        if each.severity == "blocker" and each.guardian not in _IGNORED_GUARDIANS:
            error = gist(scrub(each.message), LONGEST)
            yield Pattern(each.guardian, f"{each.guardian} {each.rule}".strip(), error)


def _of_test(test: TestResult, scrub: Callable[[str], str]) -> Pattern:
    message, name = scrub(test.message), gist(scrub(test.id), LONGEST)
    error = _error_in(message) or "It fails."
    lines = [line for line in message.splitlines() if _ASSERTS.search(line) or line.startswith(">")]
    calls = [call for line in lines[:10] for call in re.findall(r"\b([A-Za-z_]\w{1,80})\(", line[:LONGEST])]
    own = [f"{call}()" for call in calls if call not in _BUILT_IN and not _HELPERS.match(call)]
    places = [place.path for place in test.frames[-1:] if place.path != test.path]
    subjects = dict.fromkeys([name.partition("[")[0], *places, *own])
    return Pattern(name, _kind(error), error, tuple(subjects)[:8])


def _error_in(text: str) -> str:
    """Return the last exception, as a chain ends in it; else the first error line; else the last line."""
    text = "\n".join(line[: 2 * LONGEST] for line in _COLOR.sub("", text).splitlines())
    thrown = [each for each in _THROWN.findall(text) if not each.startswith("assert ")]
    lines = thrown or _RAISED.findall(text) or _THROWN.findall(text) or _ERROR_LINE.findall(text)[:1]
    return gist((lines or text.strip().splitlines() or [""])[-1], LONGEST)


def _kind(error: str) -> str:
    named = _KIND.match(error)
    if named and not named[0].startswith("Assertion"):
        return named[0]
    return "assertion" if _ASSERTS.search(error) else "error"


@functools.lru_cache(1000)
def _words(pattern: Pattern) -> set[str]:
    return set(re.findall(r"\b[^\W\d]\w+", _NOISE.sub(" ", pattern.error.removeprefix(pattern.kind)).lower()))
