"""Finding the calls of one test runner in a project's scripts, and keeping what is known to be safe."""

import functools
import itertools
import os
import re
import shlex
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import attrs

from boundline_plugins._shared.environments.folders import enclosing_folders
from boundline_plugins._shared.runners.declared import ci, python_tasks, scripts
from boundline_plugins._shared.runners.declared.scripts import Script
from boundline_plugins._shared.runners.variants import runner_call
from boundline_plugins._shared.source.shell import Part, parse

#: Those that a developer runs come first. CI's commands suit its own machines.
_SOURCES = (
    *(python_tasks.in_tox, python_tasks.in_nox, python_tasks.in_hatch, python_tasks.in_task_runners),
    *(scripts.in_manifests, scripts.in_recipes, ci.in_github, ci.in_gitlab),
)
#: The variables that choose a project's settings. Any other might name a program, or a server.
_SETTINGS = re.compile(
    r"DJANGO_(SETTINGS_MODULE|CONFIGURATION)|(APP|FLASK|NODE|RACK|RAILS)_ENV|PYTHONHASHSEED|PYTHONUTF8|TZ"
)
_SWITCH = re.compile(r"(\w+_)?TEST(S|ING)?(_MODE)?=(1|(?i:true|yes))")
_PLAIN_VALUE = re.compile(r"\w[\w./+-]*")
_PLAIN_ARGUMENT = re.compile(r"(?![/-])(?!.*\.\.)[\w ./:,*()=!\[\]-]{1,200}")
_TAKES_A_PATH = re.compile(r"-[crI]|--(cov|source|include|require)|--.*(dir|file|path|config|output|temp|ml)")
_HERE = re.compile(r"\$(PWD\b|\{PWD\}|\(pwd\))|`pwd`")
_NEEDS_SERVICES = re.compile(
    r"e2e|integration|bench|perf|smoke|examples?\b|network|online|live_|slow", re.IGNORECASE
)
_MOST_CALLS = 4


@attrs.frozen(kw_only=True)
class Grammar:
    """What a runner's call looks like, and which of its arguments say what to test. All are expressions."""

    start: str  # the last of the words that start it
    switches: str = "(?!)"
    options: str = "(?!)"  # those with a value
    subset: str = "(?!)"  # an argument, as `--option=value`, that makes it run only a few of the tests
    is_target: Callable[[str, Path], bool] = lambda word, folder: is_own_path(word, folder)


class Call(NamedTuple):
    source: str
    grammar: Grammar
    start: str  # what `Grammar.start` matched
    variables: tuple[str, ...]  # as assignments
    options: tuple[str, ...]
    targets: tuple[str, ...]

    def line(self, program: str, *more: str) -> str:
        """Return the command line that makes this call with another program."""
        return " ".join([*self.variables, program, *map(shlex.quote, [*self.options, *more, *self.targets])])


def declared_calls(folder: Path, *grammars: Grammar) -> list[Call]:
    """Return the calls that together run the folder's tests, from the first file that has any."""
    for source in _SOURCES:
        for _, own in itertools.groupby(source(folder), lambda script: script.source):
            calls = [call for script in own for call in calls_in(script, folder, grammars)]
            if chosen := _fewest(calls):
                return chosen
    return []


def calls_in(script: Script, folder: Path, grammars: Iterable[Grammar]) -> Iterator[Call]:
    """Yield the calls that a script makes in this folder."""
    here, variables = script.folder, dict(script.variables)
    text = re.sub(r"(?m)^\s*export ", "exported ", script.text.replace("\\\n", " "))  # now it is a command
    for part in _parts(text):
        words = [word.text for word in part.words]
        if words[:1] in (["cd"], ["pushd"]):
            here /= "".join(words[1:]).strip("'\"") or scripts.UNKNOWN
        elif words[:1] == ["exported"]:
            variables |= _assignments(words)
        elif os.path.normpath(here) == str(folder) and words[:1] not in (["docker"], ["podman"]):
            for grammar in grammars:
                if call := _call(part, grammar, script.source, variables, folder):
                    yield call


def is_own_path(word: str, folder: Path) -> bool:
    path = word.partition("::")[0]
    return bool(path and _PLAIN_ARGUMENT.fullmatch(word)) and os.path.exists(folder / path)  # noqa: PTH110


@functools.lru_cache(maxsize=4096)  # each package of a repository is asked about the same steps
def _parts(text: str) -> tuple[Part, ...]:
    return tuple(parse(_HERE.sub(".", text)).parts)


def _call(
    part: Part, grammar: Grammar, source: str, variables: Mapping[str, str], folder: Path
) -> Call | None:
    if not (runner := runner_call(part)):
        return None
    leading = [word.value or word.text for word in part.words[: runner.length]]
    if not (start := re.search(rf"(?<![^ /])({grammar.start})$", " ".join(leading))):
        return None
    given = {**variables, **_assignments([*part.assignments, *leading])}
    arguments = _arguments([word.value for word in part.words[runner.length :]], grammar, folder)
    if arguments is None or "$" in given.get("DJANGO_SETTINGS_MODULE", ""):
        return None
    return Call(source, grammar, start[1], tuple(_safe_variables(given, folder)), *arguments)


def _arguments(
    words: list[str | None], grammar: Grammar, folder: Path
) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """Return the options and the targets that the grammar knows. None rules the call out."""
    options, targets, pending = [], [], deque(words)
    while pending:
        word = pending.popleft() or ""
        name, equals, attached = word.partition("=")
        has_value = bool(pending) and not (equals or (pending[0] or "").startswith("-"))
        if re.fullmatch(grammar.options, name):
            value = pending.popleft() if has_value else attached
            if re.fullmatch(grammar.subset, f"{name}={value}"):
                return None
            if value and _PLAIN_ARGUMENT.fullmatch(value):
                options += [word] if equals else [name, value]
        elif re.fullmatch(grammar.subset, word):
            return None
        elif re.fullmatch(grammar.switches, word):
            options.append(word)
        elif has_value and _TAKES_A_PATH.fullmatch(word):
            pending.popleft()
        elif grammar.is_target(word, folder):
            targets.append(word)
    return tuple(options), tuple(targets)


def _assignments(words: Iterable[str]) -> dict[str, str]:
    found = (re.fullmatch(r"(\w+)=(.*)", word) for word in words)
    return {match[1]: re.sub("['\"]", "", match[2]) for match in found if match}


def _safe_variables(variables: Mapping[str, str], folder: Path) -> Iterator[str]:
    top = enclosing_folders(folder)[-1].resolve()
    for name, value in sorted(variables.items()):
        if name == "PYTHONPATH":
            entries = [
                os.path.normpath(each) for each in value.split(":") if re.fullmatch(r"[\w.][\w./-]*", each)
            ]
            own = [each for each in entries if (folder / each).resolve().is_relative_to(top)]
            if own:
                yield f"{name}={':'.join(own)}"
        elif _is_setting(name, value):
            yield f"{name}={value}"


def _is_setting(name: str, value: str) -> bool:
    if _SETTINGS.fullmatch(name):
        return bool(_PLAIN_VALUE.fullmatch(value))
    return bool(_SWITCH.fullmatch(f"{name}={value}")) and not _NEEDS_SERVICES.search(name)


def _fewest(calls: list[Call]) -> list[Call]:
    """Return one call that names no target, or else one for each part of the tests."""
    whole = [call for call in calls if not call.targets]
    if whole:
        return whole[:1]
    by_targets = {call.targets: call for call in reversed(calls)}
    parts = [call for call in dict.fromkeys(calls) if by_targets[call.targets] == call]
    quick = [call for call in parts if not all(map(_NEEDS_SERVICES.search, call.targets))]
    return quick if len(quick) <= _MOST_CALLS else [quick[0]._replace(targets=())]
