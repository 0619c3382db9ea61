"""Choosing among a project's CMake presets one that works on this machine."""

import platform
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from boundline_plugins._shared.environments.documents import read_json, strings, value_at

_EVERYDAY = re.compile(r"(default|dev|develop|debug|tests?|(unix|linux|macos)(-debug)?)", re.IGNORECASE)
_GENERATORS = {"": "make", "Unix Makefiles": "make", "Ninja": "ninja"}  # those with one configuration
_PLAIN_FOLDER = re.compile(r"(?!.*\.\.)[\w.][\w./+-]*")


class Preset(NamedTuple):
    name: str
    build: str  # its folder in the project; "" if it has none there
    tests: str  # the name of its test preset, if it has one


def usable_preset(root: Path) -> Preset | None:
    """Return a preset for everyday work. Any other may be for a sanitizer, or another machine."""
    document = read_json(root / "CMakePresets.json")
    configures, tests = _presets(document, "configurePresets"), _presets(document, "testPresets")
    for name, preset in configures.items():
        generator = _GENERATORS.get(str(preset.get("generator", "")))
        if not ((_EVERYDAY.fullmatch(name) or len(configures) == 1) and re.fullmatch(r"\w[\w.-]*", name)):
            continue
        if not (generator and shutil.which(generator)):
            continue
        build = str(preset.get("binaryDir", "")).removeprefix("${sourceDir}/").replace("${presetName}", name)
        own = (each for each, test in tests.items() if test.get("configurePreset") == name)
        test = name if value_at(tests, name, "configurePreset") == name else next(own, "")
        return Preset(name, build if _PLAIN_FOLDER.fullmatch(build) else "", test)
    return None


def _presets(document: object, kind: str) -> dict[str, dict[str, Any]]:
    """Return those that are offered on this system, each with what it inherits."""
    listed = value_at(document, kind)
    by_name = {str(value_at(each, "name")): each for each in listed} if isinstance(listed, list) else {}
    offered = {}
    for name, own in by_name.items():
        lineage, preset = [name], dict[str, Any]()
        for ancestor in lineage:
            lineage += [
                each for each in strings(value_at(by_name, ancestor, "inherits")) if each not in lineage
            ]
            if isinstance(settings := by_name.get(ancestor), dict):
                preset = settings | preset
        if not value_at(own, "hidden") and _holds(preset.get("condition")):
            offered[name] = preset
    return offered


def _holds(condition: object) -> bool:
    """Return True only for a condition that is known to hold."""
    if value_at(condition, "lhs") != "${hostSystemName}":
        return condition in (None, True)
    is_equal = value_at(condition, "rhs") == platform.system()
    return str(value_at(condition, "type")) == ("equals" if is_equal else "notEquals")
