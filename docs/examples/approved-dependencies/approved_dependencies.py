"""A guardian that asks before a `pyproject.toml` gains a dependency that the team has not approved."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

import attrs

from boundline_core.api import Change, Finding, Guardian, Services, hookimpl


@attrs.frozen(kw_only=True)
class Options:
    """The schema of [options.guardians.approved-dependencies]."""

    approved: tuple[str, ...] = ()
    severity: Literal["blocker", "risk", "warning"] = "risk"


def check(change: Change, services: Services) -> Iterator[Finding]:
    approved = {package_of(name) for name in services.options.approved}
    for file in change.files:
        if PurePosixPath(file.path).name != "pyproject.toml":
            continue
        now = dependencies(file.new)
        if now is None:  # what cannot be read must not pass
            yield Finding(path=file.path, message="Its dependencies cannot be read.", fix="Mend the TOML.")
            continue
        for name in sorted(now - (dependencies(file.old) or set()) - approved):
            yield Finding(
                path=file.path,
                message=f"{name} is a new dependency, and is not approved.",
                fix="Do without it, or use one that the project has.",
                severity=services.options.severity,
            )


def dependencies(content: bytes | None) -> set[str] | None:
    """The packages that one version of the file needs, extras included. None if it is malformed."""
    try:
        project = tomllib.loads((content or b"").decode("utf-8-sig")).get("project", {})
        groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
        return {package_of(requirement) for group in groups for requirement in group}
    except (ValueError, TypeError, AttributeError):
        return None


def package_of(requirement: str) -> str:
    """`Ruamel.YAML[jinja2]>=0.18` names `ruamel-yaml`."""
    name = re.split(r"[^\w.-]", requirement.strip())[0]
    return re.sub(r"[-_.]+", "-", name).lower()


@hookimpl
def boundline_guardians() -> list[Guardian]:
    return [Guardian(name="approved-dependencies", check=check, options=Options)]
