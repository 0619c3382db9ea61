"""The tool chains that a check starts, and the packages that each of them works on."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from typing import NamedTuple

from boundline_core.api import Check
from boundline_plugins._shared.runners.calls import Calls, Command
from boundline_plugins._shared.runners.packages.languages import GO, JAVASCRIPT, LANGUAGES, RUST, Language
from boundline_plugins._shared.runners.packages.model import Package, Packages
from boundline_plugins._shared.runners.packages.paths import folder_at, is_listed

_UTILITY = re.compile(
    r"[^\w./$].*|[.:]|\d+|echo|printf|set|unset|export|local|source|exit|return|shift|trap|true|false|test"
    r"|fi|elif|for|done|case|esac|function|cd|pwd|ls|cat|tee|head|tail|[ef]?grep|sed|awk|sort|wc|diff|cmp"
    r"|rm|cp|mv|ln|mkdir|mktemp|touch|chmod|sleep|which|command|dirname|find|git"
)
_INSTALLS = re.compile(
    r"(^| )(pip3?|uv|poetry|pdm|npm|pnpm|yarn|bun|bundle|composer) (install|add|ci|sync)\b"
)
_READS_ANY_TEXT = re.compile(r"pre-commit|codespell|typos|shellcheck|\w+lint|markdownlint\S*")
_STARTS_PROGRAMS = re.compile(r"subprocess|os\.(system|exec)|child_process|\bexeca\b|\bzx\b")
_TEST_SCRIPT = re.compile(r"(?!pre|post).*(test|spec|unit)(?!.*(lint|types|build))")
_LONGEST_COMMAND = 60  # in words


class Tool(NamedTuple):
    """A program that a check starts."""

    language: Language | None  # None if it may work on any
    folder: str
    runs_tests: bool
    words: Sequence[str] = ()  # from its name on

    @property
    def is_placed(self) -> bool:
        """False if its folder is that of a variable, as in a loop."""
        return not re.search(r"[$`]|^/|^\.\./", self.folder)


def follow(check: Check, packages: Packages) -> Calls:
    calls = Calls(packages.read, packages)
    for line in filter(None, (check.prepare, check.command)):
        calls.follow(line, check.cwd or ".")
    return calls


def tools_of(check: Check, packages: Packages) -> list[Tool]:
    tools = (_tool(command, packages) for command in follow(check, packages).commands)
    return [tool for tool in tools if tool]


def targets(tool: Tool, packages: Packages) -> set[Package] | None:
    """Return the packages that cargo or Go was told to work on. Of any other tool, that is not known."""
    if not tool.is_placed or not tool.language or not packages.all:
        return None
    if tool.language is RUST:
        found = _cargo_targets(tool, packages)
    elif tool.language is GO:
        found = set(_go_targets(tool, packages))
    else:
        return None
    return {package for package in found if package.is_declared} or None


def go_patterns(tool: Tool) -> list[str]:
    """Return the folders that a command of Go's names, from the root. One may end in the wildcard `...`."""
    folder = folder_at(tool.folder, next(iter(_values(tool, "-C")), ""))
    arguments = [word for flag, word in pairwise(tool.words) if flag != "-C" and word.startswith(".")]
    return [folder_at(folder, word).removesuffix("/") for word in arguments or ["."]]


def _tool(command: Command, packages: Packages) -> Tool | None:
    folder = folder_at(command.folder, "")
    words = [_program(word, index) for index, word in enumerate(command.words[:_LONGEST_COMMAND])]
    if command.is_followed or _UTILITY.fullmatch(command.words[0]) or _INSTALLS.search(" ".join(words)):
        return None
    for index in range(len(words)):
        for language in LANGUAGES:
            if _begins(words[index:], language.testers):
                return Tool(language, folder, True, words[index:])
            if _begins(words[index:], language.builders):
                return Tool(language, folder, False, words[index:])
    if any(map(_READS_ANY_TEXT.fullmatch, words[:3])):
        return Tool(None, folder, False)
    if command.script:
        return Tool(JAVASCRIPT, folder, bool(_TEST_SCRIPT.match(command.script)), words)
    return Tool(_interpreted(words, folder, packages), folder, True, words)


def _interpreted(words: Sequence[str], folder: str, packages: Packages) -> Language | None:
    """Return the language of an interpreter, unless its program starts others, which may be in any."""
    for index, word in enumerate(words):
        for language in LANGUAGES:
            if re.fullmatch(language.interpreters, word):
                arguments = words[index + 1 :]
                program = next((each for each in arguments if not each.startswith("-")), "")
                is_inline = not {"-c", "-m", "-e", "-r"}.isdisjoint(arguments)
                text = program if is_inline else packages.read(posixpath.normpath(folder + program))
                return language if text and not _STARTS_PROGRAMS.search(text) else None
    return None


def _program(word: str, index: int) -> str:
    return posixpath.basename(word) if index == 0 or "bin/" in word else word


def _begins(words: Sequence[str], pattern: str) -> bool:
    return bool(re.match(rf"({pattern})( |$)", " ".join(words)))


def _cargo_targets(tool: Tool, packages: Packages) -> set[Package]:
    manifest = next(iter(_values(tool, "--manifest-path", "-m")), "")
    own = packages.owner(folder_at(tool.folder, posixpath.dirname(manifest)), RUST)
    workspace = packages.workspace_of(own) or own
    members = {workspace, *packages.members(workspace)}

    def named(*options: str) -> set[Package]:
        patterns = _values(tool, *options)
        return {each for each in members if any(fnmatchcase(each.manifest.name, one) for one in patterns)}

    if "--workspace" in tool.words or "--all" in tool.words:
        return members - named("--exclude")
    if _values(tool, "-p", "--package"):
        return named("-p", "--package")
    if defaults := own.manifest.default_members:
        return {each for each in members if is_listed(each.folder.removeprefix(own.folder), defaults)}
    return {own} if own.manifest.name or own is not workspace else members


def _go_targets(tool: Tool, packages: Packages) -> Iterator[Package]:
    for pattern in go_patterns(tool):
        own = packages.owner(folder_at(pattern, ""), GO)
        yield own
    workspace = packages.workspace_of(own) or own
    for member in packages.members(workspace):
        if "work" in tool.words or any(word.startswith(member.manifest.name or "\0") for word in tool.words):
            yield member


def _values(tool: Tool, *options: str) -> list[str]:
    """Return the values that the tool is given for any of these options."""
    own = takewhile(lambda word: word != "--", tool.words)
    words = [part for word in own for part in word.split("=", 1)]
    return [value for option, value in pairwise(words) if option in options]
