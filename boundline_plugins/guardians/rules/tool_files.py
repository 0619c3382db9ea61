"""Telling the files that steer a rule's tool from those that it judges, by its command and their names."""

import posixpath
import re

from boundline_plugins._shared.guardians.rule_files import Rule
from boundline_plugins._shared.source.kinds import is_code, is_document
from boundline_plugins.guardians.rules.commands import words_of

_PATH = r"""["']?(?:\./)?([^\s;&|()<>"']+)"""
_PROGRAM = r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*"
_INTERPRETER = r"\b(?:python[\d.]*|node|ruby|perl|php|(?:ba|z)?sh|run)\s+(?:-\S*\s+)*"
_SCRIPTS = [re.compile(lead + _PATH) for lead in (_PROGRAM, _INTERPRETER)]
_MODULE = re.compile(r"\bpython[\d.]*\s+(?:-\S*\s+)*?-m\s+([\w.]+)")
_OPTION = re.compile(rf"\s(?:-c|--[\w-]*(?:conf|rule|baseline)[\w-]*)[=\s]+{_PATH}")
_SETTINGS = re.compile(r"(^|/)\.[^/]*$|\.(toml|ini|cfg|config\.\w+)$|(config|rc)\.(json|ya?ml|xml)$")


def is_tool(command: str, path: str) -> bool:
    """Whether the command runs this file or a script in a folder above it, or names it as its settings."""
    places = [place.rstrip("/") for place in _OPTION.findall(command)]
    for pattern in _SCRIPTS:
        for script in pattern.findall(command):
            places += [script, posixpath.dirname(script)]
    for module in _MODULE.findall(command):
        places += [module.partition(".")[0], f"{module}.py"]
    return any(path == place or path.startswith(f"{place}/") for place in places)


def may_steer(rule: Rule, path: str) -> bool:
    """Whether a file may bear on what the rule's tool makes of other files."""
    assert rule.sarif
    if is_tool(rule.sarif, path) or _SETTINGS.search(path):
        return True
    return not rule.covers(path) and (
        path in words_of(rule.sarif) or not (is_code(path) or is_document(path))
    )
