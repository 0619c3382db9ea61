"""What a check calls, followed through shell scripts, make, just, tox and package scripts.

A script whose output another program judges, as in `python cli.py | grep 10`, is the thing under test.
"""

import contextlib
import fnmatch
import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, groupby, pairwise
from typing import NamedTuple

from boundline_plugins._shared.runners.packages import script_runners
from boundline_plugins._shared.runners.packages.model import Packages
from boundline_plugins._shared.runners.packages.paths import folder_at

_SHELL = re.compile(r"(ba|z|da)?sh|source")
_INTERPRETER = re.compile(rf"{_SHELL.pattern}|python[\d.]*|node|tsx|ts-node|ruby|perl|php|Rscript|run")
_LAUNCHER = re.compile(r"\.|\$\w+")
_PREAMBLE = re.compile(r"\w+=.*|[!{]|if|then|else|do|while|until|exec|env|time", re.DOTALL)
_SEPARATOR = re.compile(r"[;&|()]+")
_PRELOADS = ("-r", "--require", "--import")
_TAKE_A_VALUE = (*_PRELOADS, "-W", "-X", "-o")
_ONLY_SHOW = ("tee", "tail", "head", "cat")
_WRAPPERS = ("mvnw", "gradlew")  # their names say more than their text
_RECIPES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_RULE = re.compile(r"^([^\s:=#][^:=\n]*):(?!=)(.*)((?:\n(?:[ \t].*)?)*)", re.MULTILINE)
_VARIABLE = re.compile(r"\$[({](\w+)[)}]")
_PROGRAM_VARIABLE = re.compile(r"PYTHON|(MAKE|GO|CARGO|NODE|NPM|PNPM|YARN|PYTEST|CC)$")
_TOX = re.compile(r"^commands\w*\s*=(.*(?:\n[ \t].*)*)", re.MULTILINE)


class Command(NamedTuple):
    words: Sequence[str]
    folder: str  # "." is the root
    script: str  # the name of the package script that it is part of, if any
    is_followed: bool  # what it starts is among the commands too


class Calls:
    """Collects what command lines call. `read` gives a file's text, or "" if there is none.

    With the tree's `packages`, a script is followed into the members of a workspace too.
    """

    def __init__(self, read: Callable[[str], str], packages: Packages | None = None) -> None:
        self.scripts: set[str] = set()  # the files that judge
        self.commands: list[Command] = []
        self.package_scripts: set[tuple[str, str]] = set()  # the folder and name of each
        self._read, self._packages = read, packages
        self._seen: set[tuple[str, str]] = set()

    def follow(self, text: str, folder: str = ".", script: str = "") -> bool:
        """Follow these lines of shell, and return whether there are any."""
        if (text, folder) in self._seen or folder.count("/") > 20:
            return bool(text)
        self._seen.add((text, folder))
        is_recipe = text.startswith("\n") and not text.lstrip("\n")[:1].strip()  # a shell for each line
        shells = [folder]  # where each open subshell is
        for line in text.replace("\\\n", " ").splitlines():
            if is_recipe:
                shells = [folder]
            for words, counts in _commands(line):
                if words[0] in ("(", "pushd"):
                    shells.append(shells[-1])
                if words[0] in (")", "popd"):
                    shells = shells[:-1] or shells
                elif words[0] in ("cd", "pushd") and words[1:]:
                    shells[-1] = folder if words[1] == "-" else _at(shells[-1], words[1])
                elif words[0] != "(":
                    is_followed = counts and self._command(words, shells[-1], script)
                    self.commands.append(Command(words, shells[-1], script, is_followed))
        return bool(text)

    def _command(self, words: Sequence[str], folder: str, script: str) -> bool:
        followed = [
            self._script(
                words[1] if _LAUNCHER.fullmatch(words[0]) and words[1:] else words[0], folder, script
            )
        ]
        for index, word in enumerate(words):
            name, rest = posixpath.basename(word), words[index + 1 :]
            if name in _RECIPES:
                followed.append(self._recipes(_RECIPES[name], rest, folder))
            elif name in script_runners.PROGRAMS:
                followed.append(self._package_scripts(name, rest, folder))
            elif name == "tox":
                self.follow("\n".join(_TOX.findall(self._read(_at(folder, "tox.ini")))), folder)
            elif _INTERPRETER.fullmatch(name):
                followed.append(self._interpreter(name, rest, folder, script))
            elif word in _PRELOADS and rest:
                self._script(rest[0], folder, script)
        return any(followed)

    def _interpreter(self, name: str, arguments: Sequence[str], folder: str, script: str) -> bool:
        pairs = (pair for pair in pairwise(["", *arguments]) if pair[0] not in _TAKE_A_VALUE)
        flag, operand = next((pair for pair in pairs if not pair[1].startswith("-")), ("", ""))
        if flag == "-m":
            module = _at(folder, operand.replace(".", "/"))
            self.scripts |= {f"{module}.py", f"{module}/__main__.py"}
            return False
        if _SHELL.fullmatch(name) and flag.endswith("c"):
            return self.follow(operand, folder, script)
        return self._script(operand, folder, script)

    def _script(self, name: str, folder: str, script: str) -> bool:
        self.scripts.add(path := _at(folder, name))
        text = self._read(path)
        if path.endswith(_WRAPPERS) or not (path.endswith("sh") or re.match(r"#!.*sh\b", text)):
            return False
        own_folder = posixpath.relpath(f"/{posixpath.dirname(path)}", f"/{folder}")
        return self.follow(re.sub(r"\$\(dirname [^()]*\)", lambda _: own_folder, text), folder, script)

    def _recipes(self, files: Iterable[str], arguments: Sequence[str], folder: str) -> bool:
        wanted = []
        for flag, word in pairwise(["", *arguments]):
            if flag == "-C":
                folder = _at(folder, word)
            elif not word.startswith("-") and "=" not in word:
                wanted.append(word)
        text = next(filter(None, (self._read(_at(folder, name)) for name in files)), "")
        rules = [rule for rule in _RULE.findall(text.replace("\\\n", " ")) if not rule[0].startswith(".")]
        wanted = wanted or [names.split()[0] for names, _, _ in rules[:1]]
        is_followed = False
        for target in wanted:
            for names, needs, recipe in rules:
                if target in names.split():
                    wanted += [name for name in needs.split() if name not in wanted]
                    is_followed |= self.follow(_VARIABLE.sub(_as_word, recipe), folder)
        return is_followed

    def _package_scripts(self, program: str, arguments: Sequence[str], folder: str) -> bool:
        names, folders = script_runners.chosen(program, arguments, folder, self._packages)
        is_followed = False
        for each in folders:
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                scripts = json.loads(self._read(_at(each, "package.json")))["scripts"]
                for name in [
                    key for pattern in names for key in fnmatch.filter(scripts, pattern) or [pattern]
                ]:
                    if name in scripts:
                        self.package_scripts.add((folder_at(each, ""), name))
                    for key in (f"pre{name}", name, f"post{name}"):
                        is_followed |= self.follow(scripts.get(key, ""), each, key)
        return is_followed


def _commands(line: str) -> Iterator[tuple[list[str], bool]]:
    """Yield each command in a line, and whether its exit status counts and not its output.

    A parenthesis is a command of its own.
    """
    lexer = shlex.shlex(line.lstrip(" \t@-"), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    try:
        parts = [list(run) for _, run in groupby(lexer, lambda word: bool(_SEPARATOR.fullmatch(word)))]
    except ValueError:  # a quote that spans lines
        return
    for index, part in enumerate(parts):
        if _SEPARATOR.fullmatch(part[0]):
            yield from (([character], False) for character in "".join(part) if character in "()")
            continue
        before, after = [word for run in parts[:index][-2:] for word in run], parts[index + 1 : index + 3]
        captured = before[-1:] == ["("] and "".join(before[-2:-1]).endswith("$")
        judged = len(after) == 2 and after[0] == ["|"] and after[1][0] not in _ONLY_SHOW
        if words := list(dropwhile(_PREAMBLE.fullmatch, part)):
            yield words, not (captured or judged)


def _as_word(variable: re.Match[str]) -> str:
    """Return the program that a variable of make is named after, or else a variable of the shell."""
    program = _PROGRAM_VARIABLE.match(variable[1])
    return program[0].lower() if program else f"${variable[1]}"


def _at(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))
