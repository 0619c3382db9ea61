"""A piece of shell that a project has written down, and the manifests and recipes that hold one."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from boundline_plugins._shared.environments.documents import read_json, read_text, strings, value_at

UNKNOWN = "${UNKNOWN}"  # stands for what only the project's own tool could fill in
TEST_TASKS = ("test", "tests", "pytest", "unittest", "unit", "test-unit", "test:unit", "test_unit", "cov")

RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_RULE = re.compile(r"^@?(\w[^:#\n]*?)[ \t]*:(?!:?=)(.*)((?:\n(?:[ \t#].*)?)*)", re.MULTILINE)
_DEFINITION = re.compile(r"^(export[ \t]+)?(\w+)[ \t]*[:?]*=[ \t]*(.*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}|\{\{\s*([^{}]*?)\s*\}\}")
_CALLS_SCRIPTS = re.compile(
    r"(?:\b(?:p?npm|yarn|bun|run-[sp]|npm-run-all2?|concurrently|composer) |^@)([^;&|\n]*)", re.MULTILINE
)
_NO_CHECK = re.compile(
    r"""
    --watch(All)?(=true)?(?![\w=-]) | \b(nodemon|watchexec|chokidar|ptw) \s | \bvitest\ (watch|dev)\b
    | \b(mocha|vitest|ava|tsc) \s ([^;&|\n]*\s)? -w\b
    | (^|\s|\./) (deploy|publish) ($|[\s;&|]) | \b(deploy|publish)\.sh\b | \bgit\ push\b | \bsudo\s
    | \b(p?npm|yarn|bun|pip3?|composer|bundle|apt|apt-get|brew|gem) \s+ (-\S+\s+)*
      (install|ci|i|add) ($|[\s;&|])
    """,
    re.VERBOSE | re.MULTILINE,
)


class Script(NamedTuple):
    source: str  # the file's name
    text: str
    folder: Path  # where it starts
    variables: Mapping[str, str] = {}


def is_no_check(text: str) -> bool:
    """Return whether a script watches files, and so never ends, or installs or deploys something."""
    return bool(_NO_CHECK.search(text))


def named_script(scripts: object, name: str) -> str:
    """Return a script of package.json or composer.json, with those that it starts."""
    table = scripts if isinstance(scripts, dict) else {}
    names, lines = [name], []
    for each in names:
        for key in (f"pre{each}", each, f"post{each}"):
            own = strings(table.get(key))
            lines += own
            arguments = " ".join(_CALLS_SCRIPTS.findall("\n".join(own)))
            for word in re.findall(r"(?<![^\s'\"])\w[\w:*./-]*", arguments):
                pattern = word.removeprefix("npm:")
                names += [other for other in table if fnmatchcase(other, pattern) and other not in names]
    return "\n".join(lines)


def in_manifests(folder: Path) -> Iterator[Script]:
    for source in ("package.json", "composer.json"):
        scripts = value_at(read_json(folder / source), "scripts")
        text = next(filter(None, (named_script(scripts, name) for name in TEST_TASKS)), "")
        for line in text.splitlines():
            yield Script(source, line.removeprefix("@"), folder)


def in_recipes(folder: Path) -> Iterator[Script]:
    for tool in RECIPE_FILES:
        recipes = (list(recipe(folder, tool, name) or ()) for name in TEST_TASKS)
        yield from next(filter(None, recipes), ())


def recipe(folder: Path, tool: str, target: str) -> list[Script] | None:
    """Return the lines that make or just would run for a target, or None if there is no such target."""
    file = next((folder / name for name in RECIPE_FILES[tool] if (folder / name).is_file()), None)
    if file is None:
        return None
    text = read_text(file).replace("\\\n", " ")
    definitions = _DEFINITION.findall(text)
    values = {"CURDIR": ".", "PWD": ".", "justfile_directory()": "."}
    for _, name, value in definitions:
        values[name] = _expanded(value.strip().strip("'\""), values)[:1000]
    exported = {name: values[name] for export, name, _ in definitions if export}

    rules = [(head.split(), needs, body) for head, needs, body in _RULE.findall(text)]
    targets, scripts, is_known = [target], [], False
    for each in targets:
        for head, needs, body in rules:
            if each in (head if tool == "make" else head[:1]):  # a recipe of just's goes on with parameters
                is_known = True
                targets += [name for name in needs.split() if name not in targets]
                for line in filter(None, map(str.strip, body.splitlines())):
                    command = _expanded(line.lstrip("@-+"), values).replace("$$", "$")
                    scripts.append(Script(file.name, command, folder, exported))
    return scripts if is_known else None


def _expanded(text: str, values: Mapping[str, str]) -> str:
    return _REFERENCE.sub(lambda match: values.get(match[1] or match[2] or match[3], UNKNOWN), text)
