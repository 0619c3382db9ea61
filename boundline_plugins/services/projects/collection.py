"""Which test files a Python or JavaScript runner would collect, as far as its arguments and settings say.

Nothing is run, so this is an estimate. If it is wrong, the package ends as one that no check reaches.
"""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import attrs

from boundline_plugins._shared.runners.packages.languages import PYTHON
from boundline_plugins._shared.runners.packages.model import Packages
from boundline_plugins._shared.runners.packages.paths import is_listed
from boundline_plugins._shared.runners.packages.tools import Tool

_SEARCHES_EVERYWHERE = re.compile(r"py\.?test|vitest|jest|ava|tap|node|tsx|bun|deno")
_TAKES_A_VALUE = re.compile(
    r"-[ckmprR]|--(config|require|import|loader|cov|reporter|project|test-reporter.*)"
)
_EXCLUDES = ("--ignore", "--exclude")
_PYTEST_SETTINGS = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_TESTPATHS = re.compile(r"^testpaths\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", re.MULTILINE)
_SCRIPT_SETTINGS = {
    "vitest": ("vitest.config", "vite.config", "vitest.workspace"),
    "jest": ("jest.config",),
    "mocha": (".mocharc",),
}
_ENDINGS = (".ts", ".mts", ".js", ".mjs", ".cjs", ".json")
_STRING = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_VALUE = rf"""["']?\s*[:(]\s*({_STRING}|\[(?:{_STRING}|[^\]"'])*+)"""
_INCLUDED = re.compile(rf"\b(?:include|projects|workspace|defineWorkspace|roots|testMatch|spec){_VALUE}")
_EXCLUDED = re.compile(rf"\b(?:exclude|ignore|testPathIgnorePatterns){_VALUE}")
_OTHER_TOPIC = re.compile(r"(coverage|deps|optimizeDeps|typecheck)\s*:\s*")
_MOST_FILES = 50


@attrs.frozen
class Collection:
    """Its patterns are relative to its folder."""

    folder: str
    included: list[str]
    excluded: list[str]
    searches_everywhere: bool  # if nothing is `included`

    @classmethod
    def of(cls, tool: Tool, packages: Packages) -> "Collection":
        program = tool.words[0]
        if tool.language is PYTHON:
            included, excluded = list(_testpaths(tool, packages)), list[str]()
        else:
            text = _without_other_topics(_script_settings(tool, packages))
            included, excluded = _strings_of(_INCLUDED, text), _strings_of(_EXCLUDED, text)
        words = [part for word in tool.words for part in (word.split("=", 1) if word[:1] == "-" else [word])]
        arguments = []
        for option, word in pairwise(words):
            if option in _EXCLUDES:
                excluded.append(word)
            elif not _TAKES_A_VALUE.fullmatch(option) and _is_path(word, tool.folder, packages):
                arguments.append(word)
        is_searching = bool(_SEARCHES_EVERYWHERE.fullmatch(program))
        return cls(tool.folder, arguments or included, excluded, is_searching)

    def takes(self, tests: Iterable[str]) -> bool:
        """Return whether any of these files would run."""
        for path in islice(tests, _MOST_FILES):
            inner = path.removeprefix(self.folder)
            is_included = _matches(inner, self.included) if self.included else self.searches_everywhere
            if is_included and not _matches(inner, self.excluded):
                return True
        return False


def _testpaths(tool: Tool, packages: Packages) -> Iterator[str]:
    for name in _PYTEST_SETTINGS:
        for value in _TESTPATHS.findall(packages.read(tool.folder + name)):
            yield from re.findall(r"[\w.*/-]+", re.sub("#.*", "", value))


def _script_settings(tool: Tool, packages: Packages) -> str:
    program = tool.words[0]
    named = [word for option, word in pairwise(tool.words) if option in ("-c", "--config")]
    usual = [stem + ending for stem in _SCRIPT_SETTINGS.get(program, ()) for ending in _ENDINGS]
    texts = [packages.read(tool.folder + name) for name in named or usual]
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        texts.append(json.dumps(json.loads(packages.read(f"{tool.folder}package.json"))[program]))
    # A file of projects may be nothing but their list.
    return re.sub(r"(?m)^(export default )?(?=\[)", "projects: ", "\n".join(texts))


def _without_other_topics(text: str) -> str:
    """Drop the tables in which `include` and `exclude` are not about tests."""
    kept, depth, skipping = [], 0, False
    for piece in re.split(r"([{}]|\b\w+\s*:\s*(?=\{))", text):
        skipping = skipping or bool(_OTHER_TOPIC.fullmatch(piece))
        if not skipping:
            kept.append(piece)
        elif piece in ("{", "}"):
            depth += 1 if piece == "{" else -1
            skipping = depth > 0
    return "".join(kept)


def _strings_of(key: re.Pattern[str], text: str) -> list[str]:
    return [string[1:-1] for value in key.findall(text) for string in re.findall(_STRING, value)]


def _is_path(word: str, folder: str, packages: Packages) -> bool:
    if word.startswith("-"):
        return False
    start = folder + word.removeprefix("./").partition("/")[0]
    return word == "." or "*" in word or any(f"{path}/".startswith(f"{start}/") for path in packages.files)


def _matches(path: str, patterns: Iterable[str]) -> bool:
    """Return whether a pattern names the file, a folder around it, or the settings of such a folder."""
    for pattern in patterns:
        plain = re.sub(r"[?*+@]?\([^)]*\)", "*", pattern).replace("<rootDir>", ".")
        plain = re.sub(r"^/", "**/", re.sub(r"/[^/]*\.config\.[^/]*$", "", plain))
        if is_listed(f"{path}/", [f"{plain}/**"]):
            return True
    return False
