"""The test commands of tox, nox, Hatch, PDM and Poe."""

import ast
import configparser
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from boundline_plugins._shared.environments.documents import read_text, read_toml, strings, table_at, value_at
from boundline_plugins._shared.runners.declared.scripts import TEST_TASKS, UNKNOWN, Script

_TEST_ENVIRONMENT = re.compile(r"testenv(:(tests?|unit|py(test|[\d{].*)?))?")
_FACTORS = re.compile(r"^[\w!{},.-]+(, *[\w!{},.-]+)*: +")
_FIELD = re.compile(r"(?<!\$)\{([^{}]*)\}")
_FIELDS = {
    **dict.fromkeys(("toxinidir", "tox_root", "root", "root:real"), "."),
    **dict.fromkeys(("envpython", "env_python"), "python"),
    **dict.fromkeys(("envbindir", "env_bin_dir"), "bin"),
    "/": "/",
    ":": ":",
}


def in_tox(folder: Path) -> Iterator[Script]:
    in_project = value_at(read_toml(folder / "pyproject.toml"), "tool", "tox")
    for name in ("tox.ini", "setup.cfg"):
        yield from _in_tox_ini(name, read_text(folder / name), folder)
    for text in strings(value_at(in_project, "legacy_tox_ini")):
        yield from _in_tox_ini("pyproject.toml", text, folder)
    yield from _in_tox_table("pyproject.toml", in_project, folder)
    yield from _in_tox_table("tox.toml", read_toml(folder / "tox.toml"), folder)


def _in_tox_ini(source: str, text: str, folder: Path) -> Iterator[Script]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except configparser.Error:
        return

    def lines(section: str, *keys: str) -> list[str]:
        values = (parser.get(each, key, fallback="") for each in (section, "testenv") for key in keys)
        value = next(filter(None, values), "").replace("\\\n", " ")
        return list(filter(None, map(str.strip, value.splitlines())))

    for section in filter(_TEST_ENVIRONMENT.fullmatch, parser.sections()):
        variables: dict[str, str] = {}
        for line in lines(section, "setenv", "set_env"):
            name, _, value = _FACTORS.sub("", line).partition("=")
            if not (_FACTORS.match(line) and name.strip() in variables):
                variables[name.strip()] = _expanded(value.strip())
        start = folder / _expanded("".join(lines(section, "changedir", "change_dir")))
        for line in lines(section, "commands"):
            yield Script(source, _expanded(_FACTORS.sub("", line).lstrip("-! ")), start, variables)


def _in_tox_table(source: str, table: object, folder: Path) -> Iterator[Script]:
    base = table_at(table, "env_run_base")
    for own in ({}, *(table_at(table, "env", name) for name in TEST_TASKS)):
        settings = base | own
        start = folder / _expanded("".join(strings(settings.get("change_dir"))))
        commands = settings.get("commands")
        for command in commands if isinstance(commands, list) else ():
            words = []
            for word in command if isinstance(command, list) else ():
                words += strings(word.get("default") if isinstance(word, dict) else word)
            line = " ".join(_expanded(word) if "{" in word else shlex.quote(word) for word in words)
            yield Script(source, line, start, _variables(settings.get("set_env")))


def in_nox(folder: Path) -> Iterator[Script]:
    try:
        module = ast.parse(read_text(folder / "noxfile.py"))
    except (SyntaxError, ValueError, RecursionError):
        return
    for function in module.body:
        if not (isinstance(function, ast.FunctionDef) and function.name in TEST_TASKS):
            continue
        for node in ast.walk(function):
            match node:
                case ast.Call(func=ast.Attribute(attr="chdir" | "cd")):
                    break
                case ast.Call(func=ast.Attribute(attr="run"), args=arguments, keywords=keywords):
                    env = next((each.value for each in keywords if each.arg == "env"), None)
                    pairs = zip(env.keys, env.values, strict=True) if isinstance(env, ast.Dict) else ()
                    variables = {_literal(name): _literal(value) for name, value in pairs}
                    words = map(_literal, arguments)
                    line = " ".join(word if word == UNKNOWN else shlex.quote(word) for word in words)
                    yield Script("noxfile.py", line, folder, variables)


def _literal(node: ast.expr | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN


def in_hatch(folder: Path) -> Iterator[Script]:
    tables = {
        "hatch.toml": value_at(read_toml(folder / "hatch.toml"), "envs"),
        "pyproject.toml": value_at(read_toml(folder / "pyproject.toml"), "tool", "hatch", "envs"),
    }
    for source, environments in tables.items():
        for name in ("default", "hatch-test", *TEST_TASKS):
            settings = table_at(environments, name)
            scripts = [value_at(settings, "scripts", task) for task in (*TEST_TASKS, "run")]
            lines = next(filter(None, map(strings, scripts)), [])
            if name == "hatch-test" and settings and not lines:
                lines = [shlex.join(["pytest", *strings(settings.get("default-args", "tests"))])]
            for line in lines:
                yield Script(source, _expanded(line), folder, _variables(settings.get("env-vars")))


def in_task_runners(folder: Path) -> Iterator[Script]:
    """Yield the task of PDM or Poe that runs the tests."""
    tools = read_toml(folder / "pyproject.toml").get("tool")
    pdm, poe = value_at(tools, "pdm", "scripts"), value_at(tools, "poe")
    for tasks, shared in (pdm, value_at(pdm, "_", "env")), (value_at(poe, "tasks"), value_at(poe, "env")):
        task = next(filter(None, (value_at(tasks, name) for name in TEST_TASKS)), None)
        command = value_at(task, "cmd") or value_at(task, "shell") or task
        if isinstance(task, dict) and isinstance(command, list):
            command = shlex.join(strings(command))
        start = folder / "".join(strings(value_at(task, "cwd") or value_at(task, "working_dir")))
        for line in strings(command):
            variables = _variables(shared) | _variables(value_at(task, "env"))
            yield Script("pyproject.toml", _expanded(line), start, variables)


def _variables(table: object) -> dict[str, str]:
    return {name: _expanded(value) for name, value in table_at(table).items() if isinstance(value, str)}


def _expanded(text: str) -> str:
    """Fill in the fields in braces as a run with no arguments would, from the innermost out."""
    text = text.replace("[]", "")
    for _ in range(5):
        text = _FIELD.sub(lambda field: _value_of(field[1]), text)
    return text.replace("\0", UNKNOWN)


def _value_of(field: str) -> str:
    kind, _, rest = field.partition(":")
    if kind in ("posargs", "args"):
        return rest
    if kind == "env" and ":" in rest:
        return rest.partition(":")[2]
    return _FIELDS.get(field, "\0")
