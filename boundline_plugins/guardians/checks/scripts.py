"""The scripts that a check calls, followed through shell scripts, make, just, tox and package scripts.

A script whose output another program judges, as in `python cli.py | grep 10`, is the thing under test.
"""

import contextlib
import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import dropwhile, groupby, pairwise

_SHELL = re.compile(r"(ba|z|da)?sh|source")
_INTERPRETER = re.compile(rf"{_SHELL.pattern}|python[\d.]*|node|tsx|ts-node|ruby|perl|php|Rscript|run")
_PREAMBLE = re.compile(r"\w+=.*|[!{]|if|then|else|do|while|until|exec|env|time", re.DOTALL)
_SEPARATOR = re.compile(r"[;&|()]+")
_PRELOADS = ("-r", "--require", "--import")
_TAKE_A_VALUE = (*_PRELOADS, "-W", "-X", "-o")
_ONLY_SHOW = ("tee", "tail", "head", "cat")
_RECIPES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile")}
_RULE = re.compile(r"^([^\s:=#][^:=\n]*):(?!=)(.*)((?:\n(?:[ \t].*)?)*)", re.MULTILINE)
_TOX = re.compile(r"^commands\w*\s*=(.*(?:\n[ \t].*)*)", re.MULTILINE)


class Calls:
    """Collects the scripts that command lines call. `read` gives a file's text, or "" if there is none."""

    def __init__(self, read: Callable[[str], str]) -> None:
        self.scripts: set[str] = set()
        self._read = read
        self._seen: set[tuple[str, str]] = set()

    def follow(self, text: str, folder: str = ".") -> None:
        if (text, folder) in self._seen or folder.count("/") > 20:
            return
        self._seen.add((text, folder))
        for line in text.replace("\\\n", " ").splitlines():
            here = folder
            for words in _commands(line):
                if words[0] == "cd" and words[1:]:
                    here = _at(here, words[1])
                else:
                    self._command(words, here)
            folder = here if line.startswith("cd ") else folder  # a recipe's lines are indented

    def _command(self, words: Sequence[str], folder: str) -> None:
        self._script(words[1] if words[0] == "." and words[1:] else words[0], folder)
        for index, word in enumerate(words):
            name, rest = posixpath.basename(word), words[index + 1 :]
            operands = [each for each in rest if not each.startswith("-")]
            if name in _RECIPES:
                self._recipes(_RECIPES[name], operands, folder)
            elif name in ("npm", "yarn", "pnpm", "bun"):
                self._package_scripts(operands, folder)
            elif name == "tox":
                self.follow("\n".join(_TOX.findall(self._read(_at(folder, "tox.ini")))), folder)
            elif _INTERPRETER.fullmatch(name):
                self._interpreter(name, rest, folder)
            elif word in _PRELOADS and rest:
                self._script(rest[0], folder)

    def _interpreter(self, name: str, arguments: Sequence[str], folder: str) -> None:
        pairs = (pair for pair in pairwise(["", *arguments]) if pair[0] not in _TAKE_A_VALUE)
        flag, operand = next((pair for pair in pairs if not pair[1].startswith("-")), ("", ""))
        if flag == "-m":
            module = _at(folder, operand.replace(".", "/"))
            self.scripts |= {f"{module}.py", f"{module}/__main__.py"}
        elif _SHELL.fullmatch(name) and flag.endswith("c"):
            self.follow(operand, folder)
        else:
            self._script(operand, folder)

    def _script(self, name: str, folder: str) -> None:
        self.scripts.add(path := _at(folder, name))
        text = self._read(path)
        if path.endswith("sh") or re.match(r"#!.*sh\b", text):
            self.follow(text, folder)

    def _recipes(self, files: Iterable[str], targets: Sequence[str], folder: str) -> None:
        text = next(filter(None, (self._read(_at(folder, name)) for name in files)), "")
        rules = [rule for rule in _RULE.findall(text.replace("\\\n", " ")) if not rule[0].startswith(".")]
        wanted = list(targets) or [names.split()[0] for names, _, _ in rules[:1]]
        for target in wanted:
            for names, needs, recipe in rules:
                if target in names.split():
                    wanted += [name for name in needs.split() if name not in wanted]
                    self.follow(re.sub(r"\$[({](PYTHON\w*|MAKE)[)}]", _as_program, recipe), folder)

    def _package_scripts(self, names: Iterable[str], folder: str) -> None:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            scripts = json.loads(self._read(_at(folder, "package.json")))["scripts"]
            for name in names:
                for key in (f"pre{name}", name, f"post{name}"):
                    self.follow(scripts.get(key, ""), folder)


def _commands(line: str) -> Iterator[list[str]]:
    """Yield the commands in a line whose exit status counts, and not their output."""
    lexer = shlex.shlex(line.lstrip(" \t@-"), posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    try:
        parts = [list(run) for _, run in groupby(lexer, lambda word: bool(_SEPARATOR.fullmatch(word)))]
    except ValueError:  # a quote that spans lines
        return
    for index, part in enumerate(parts):
        before, after = [word for run in parts[:index][-2:] for word in run], parts[index + 1 : index + 3]
        captured = before[-1:] == ["("] and "".join(before[-2:-1]).endswith("$")
        judged = len(after) == 2 and after[0] == ["|"] and after[1][0] not in _ONLY_SHOW
        if (words := list(dropwhile(_PREAMBLE.fullmatch, part))) and not (captured or judged):
            yield words


def _as_program(variable: re.Match[str]) -> str:
    return "make" if variable[1] == "MAKE" else "python"


def _at(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))
