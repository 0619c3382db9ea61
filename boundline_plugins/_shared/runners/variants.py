"""Other ways to call a check's test runner: on fewer tests, or with other output."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from boundline_core.api import Services
from boundline_plugins._shared.runners.queries import ask_runners
from boundline_plugins._shared.source.shell import Part, parse

#: What may stand between a package manager and its command, to choose the packages.
_WHERE = r"( (-[rs]|--(recursive|silent|workspaces)|(-[CFw]|--(filter|prefix|dir|cwd)|-*workspace)[ =]\S+))*"
#: The words that start each runner, and the arguments with which it runs one test.
_RUNNERS = {
    r"py\.?test": "FILE::TEST",
    r"unittest|(manage\.py|django|django-admin(\.py)?) test|run_?tests\.py": "MODULE.CLASS.TEST",
    r"jest|bun test": "FILE -t NAME",
    r"vitest": "run FILE -t NAME",
    r"mocha|node --test|deno test|rspec|phpunit|(mix|playwright|rails) test": "FILE",
    r"hatch test": "FILE::TEST",
    r"go (-C \S+ )?test": "./PACKAGE -run NAME",
    r"cargo (\+\S+ )?(test|nextest run)": "NAME",
    rf"npm{_WHERE} (run )?test(:\S+)?": "-- FILE",
    rf"(pnpm|yarn){_WHERE} (run )?test(:\S+)?": "FILE",
    r"(dotnet|swift) test": "--filter NAME",
    r"ctest": "-R NAME",
}
#: These can do anything, so the check's own arguments stay. Each has the option that picks tests.
_BUILD_TOOLS = {
    r"mvnw?": ("-Dtest=", "CLASS#TEST"),
    r"gradlew?": ("--tests ", "CLASS.TEST"),
    r"tox|nox": ("-- ", "FILE::TEST"),
}
_LAUNCHER = re.compile(
    r".*/.*|python[\d.]*|coverage|uvx?|poetry|pdm|pipenv|hatch|pixi|conda|(micro)?mamba|mise|nix|direnv"
    r"|np[mx]|pnpm|yarn|bunx?|node|bundle|php|cross-env|dotenv|env|nice|time(out)?|xvfb-run|docker|podman"
)
_INSTALLING = {"install", "add", "i", "pip"}
_LONGEST_CALL = 8  # in words
_TAKES_NO_VALUE = re.compile(
    r"[^-].*|-[may]|-[qv]+|--|--.*=.*"
    r"|--(frozen|locked|offline|yes|dev|quiet|verbose|silent|active|isolated|exact|no(-.*)?|all-.*)"
)
_WRAPPER = re.compile(r"make|just|task|(ba)?sh|.*\.sh|(\./)?(scripts?|bin)/.*")
_SAME_PROGRAM = re.compile(r"(?<![^\0])(\.venv/bin/)?(python[\d.]*\0-m\0)?")
_HARMLESS = re.compile(
    r"-[qvxsfbl]+|-[kmtnWR]|-r[a-zA-Z]+|-(run|count)(=.*)?|--|[\w.][^=\[]*(\[.*)?"
    r"|--(tb|maxfail|durations|color|capture|testNamePattern|test-name-pattern|filter)(=.*)?"
    r"|--(verbose|quiet|exitfirst|failfast|lf|ff|last-failed|no-header|no-cov|disable-warnings|showlocals)"
    r"|--(collect-only|co|nocapture|silent|run)"
)
_HARMLESS_VARIABLE = re.compile(
    r"(CI|NO_COLOR|PYTHONDONTWRITEBYTECODE|PYTHONUNBUFFERED)=\w*|PYTHONPATH=(\.|\w+)"
)


class RunnerCall(NamedTuple):
    """How a command starts a test runner."""

    length: int  # of the words that start it
    example: str  # the arguments for one test
    option: str = ""  # with which any further arguments must begin


def runner_call(part: Part) -> RunnerCall | None:
    """Find the test runner that this command starts. One that it only names, as to install it, is none."""
    words = _words(part)
    for start, word in enumerate(words):
        if not _launches(words[:start]):
            continue
        program = word.rpartition("/")[2]
        for pattern, (option, example) in _BUILD_TOOLS.items():
            if re.fullmatch(pattern, program):
                return RunnerCall(len(words), option + example, option)
        for end in range(start + 1, min(start + _LONGEST_CALL, len(words)) + 1):
            name = " ".join([program, *words[start + 1 : end]])
            for pattern, example in _RUNNERS.items():
                if re.fullmatch(pattern, name):
                    return RunnerCall(end, example)
    return None


def narrows(check: Part, assignments: Sequence[str], words: Sequence[str]) -> bool:
    """Whether these words start the check's test runner, and only choose tests or output."""
    if not (call := runner_call(check)):
        return False
    stem, asked = _plain(_words(check)[: call.length]), _plain(words)
    if asked[: len(stem)] != stem:
        return False
    added = asked[len(stem) :]
    if call.option and added:
        if not " ".join(added).startswith(call.option):
            return False
        added = added[1:]
        if call.option != "-- " and len(added) > call.option.count(" "):  # it would be another goal
            return False
    own = _words(check)[call.length :]
    return all(word in own or _HARMLESS.fullmatch(word) for word in added) and all(
        each in check.assignments or _HARMLESS_VARIABLE.fullmatch(each) for each in assignments
    )


def hidden_runners(services: Services) -> list[str]:
    """Return the test commands that the project has, if its checks leave them to a Makefile or a script."""
    parts: list[Part] = []
    for check in services.settings.checks:
        parts += parse(check.command).parts
    is_wrapped = any(part.words and _WRAPPER.fullmatch(part.words[0].text) for part in parts)
    if not is_wrapped or any(map(runner_call, parts)):
        return []
    commands: list[str] = []
    for detection in ask_runners(services, lambda runner: runner.detect(services.root)):
        if detection:
            commands += (check.command for check in detection.checks)
    return commands


def sets_up(part: Part) -> bool:
    """Whether it only prepares the shell for the commands after it."""
    return part.words[0].value in ("cd", "source", ".") if part.words else False


def opaque_lead(command: str, runner: Part) -> str:
    """The text before the runner, if it has syntax that hides what it sets up, such as an `export`.

    A single test then needs all of it.
    """
    lead = command.partition(runner.text)[0]
    line = parse(f"{lead}true")
    return lead if line.problems and not line.is_malformed else ""


def _words(part: Part) -> list[str]:
    return [word.text if word.value is None else word.value for word in part.words]


def _launches(words: Sequence[str]) -> bool:
    """Whether the word after these is a program that is run."""
    if not words or words[-1] == "-m":
        return _INSTALLING.isdisjoint(words)
    is_launcher = _LAUNCHER.fullmatch(words[0]) and _INSTALLING.isdisjoint(words)
    return bool(is_launcher and _TAKES_NO_VALUE.fullmatch(words[-1]))


def _plain(words: Sequence[str]) -> list[str]:
    """`python -m pytest` is `pytest`, and `npm run test` is `npm test`."""
    line = "\0".join(words).replace("\0-p\0no:cacheprovider", "").replace("npm\0run\0", "npm\0")
    return _SAME_PROGRAM.sub("", line).split("\0")
