"""Learning which variables and settings a project switches on for every test."""

import ast
import re
from collections.abc import Mapping

from boundline_core.api import FileChange, Services
from boundline_plugins._shared.source.files import PythonFunction, Source, last_name

_ON = r"""["']?(?:1|(?i:true|yes|on))\b(?!\.)"""
_NAME = r"([A-Z][A-Z\d_]{2,})"
#: As on a command line, in a list of variables, or in JavaScript.
_VARIABLE = re.compile(rf"""\b{_NAME}["'\]]*\s*[=:,]\s*{_ON}""")
#: In Python as `ast.unparse` writes it: a variable, an attribute of the settings, or a setting.
_IN_PYTHON = (
    re.compile(rf"""(?:[(\[]|\w, )'{_NAME}'(?:\] =|,) {_ON}"""),
    re.compile(rf"\b(?:settings|config|conf|app|sys)\.(\w{{3,}}) = {_ON}"),
    re.compile(rf"\b(?!self\b)\w+\.(\w*test\w*|[A-Z][A-Z_]+) = {_ON}"),
    re.compile(rf"^(?!USE_|DEBUG){_NAME} = True"),
)
_PYTHON_SETUP = re.compile(
    r"(^|/)(conftest|tests?/(__init__|settings)|(settings|conf|config)/test(s|ing)?|test_settings|settings_test)\.py$"
)
_OTHER_SETUP = re.compile(
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|\.env\.test(ing)?"
    r"|(jest|vitest)[.-][\w.-]*(config|setup)\.\w+|setup[._-]?[Tt]ests?\.\w+)$"
)
#: Of these files, only a part is about the tests.
_PARTS = {
    "package.json": re.compile(r'"test[\w:]*": *".*'),
    "pyproject.toml": re.compile(r"(?m)^\[tool\.pytest.*(?:\n[^\[\n].*|\n)*"),
    "Makefile": re.compile(r"(?m)^(?:test|check)[\w-]*:.*(?:\n\t.*)*"),
}


def switched_on(changed: Mapping[str, FileChange], services: Services) -> list[str]:
    """Return the names that the checks' commands and the runners' set-up turned on before the change."""
    names = set[str]()
    for check in services.settings.checks:
        names.update(_VARIABLE.findall(check.command))
    for path in services.files():
        if path in _PARTS or _PYTHON_SETUP.search(path) or _OTHER_SETUP.search(path):
            source = (
                Source(path, changed[path].old) if path in changed else Source.on_disk(services.root, path)
            )
            names.update(_in_python(source) if source.language == "python" else _in_text(source))
    return sorted(names)


def _in_text(source: Source) -> list[str]:
    parts = _PARTS[source.path].findall(source.text) if source.path in _PARTS else [source.text]
    return _VARIABLE.findall("\n".join(parts))


def _in_python(source: Source) -> list[str]:
    names: list[str] = []
    for node in source.tree.body:
        if not _is_for_some_tests(node):
            text = ast.unparse(node)
            for pattern in _IN_PYTHON:
                names += pattern.findall(text)
    return names


def _is_for_some_tests(node: ast.stmt) -> bool:
    """Whether it is a class, a test, or a fixture that a test has to ask for."""
    if not isinstance(node, PythonFunction):
        return isinstance(node, ast.ClassDef)
    fixtures = [ast.unparse(each) for each in node.decorator_list if last_name(each) == "fixture"]
    return node.name.startswith("test") or any("autouse" not in each for each in fixtures)
