"""The check of a Maven or Gradle build. The project's wrapper has the version that it needs."""

import os
import re
import shlex
from pathlib import Path

from boundline_core.api import Check, Detection
from boundline_plugins._shared.environments.documents import read_text
from boundline_plugins._shared.environments.folders import enclosing_folders, nearest_with

_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


def find(root: Path) -> Detection | None:
    """Of two builds for the same source, take the one that has a wrapper."""
    has_gradle = any((root / name).exists() for name in _GRADLE_FILES)
    has_maven = (root / "pom.xml").exists()
    if has_gradle and (not has_maven or ((root / "gradlew").exists() and not (root / "mvnw").exists())):
        is_multiplatform = re.search(r"[.\"]multiplatform\b", read_text(root / "build.gradle.kts"))
        command = f"{_program(root, 'gradle')} {'allTests' if is_multiplatform else 'test'}"
        return Detection(summary="A Gradle build", checks=(Check(command=command),))
    if not has_maven:
        return None
    words = ["-B", "test"]
    if top := _reactor(root):  # the modules that it needs are built from their source, too
        words += ["-f", os.path.relpath(top / "pom.xml", root), "-pl", str(root.relative_to(top)), "-am"]
    command = f"{_program(root, 'mvn')} {shlex.join(words)}"
    return Detection(summary="A Maven build", checks=(Check(command=command),))


def _program(root: Path, tool: str) -> str:
    wrapper = nearest_with([f"{tool}w"], root, root)
    if wrapper is None:
        return tool
    path = f"./{wrapper.name}" if wrapper.parent == root else os.path.relpath(wrapper, root)
    return path if os.access(wrapper, os.X_OK) else f"sh {path}"


def _reactor(root: Path) -> Path | None:
    """Return the outermost project that has this one among its modules."""
    top = root
    for folder in enclosing_folders(root)[1:]:
        modules = re.findall(r"<(?:module|subproject)>\s*([^<\s]+)", read_text(folder / "pom.xml"))
        if any(folder / module in (top, top / "pom.xml") for module in modules):
            top = folder
    return None if top == root else top
