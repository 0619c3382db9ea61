"""Policies: a team's settings, workflows, rules and guidance, shipped in a package."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from boundline_core.records.commands import Capability


@attrs.frozen(kw_only=True)
class Policy(Capability):
    """A team's rules for many repositories. Its folder holds what `.boundline/` may.

    That is any of `config.toml`, which may also list the keys that are `locked`, `workflows.toml`,
    `guardians/` and `guidance/`.
    """

    kind = "policies"

    folder: Path = attrs.field(converter=Path)


@attrs.frozen(kw_only=True)
class PolicyVersion:
    """Which policy was in force."""

    name: str
    package: str
    version: str  # the package's

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@attrs.frozen(kw_only=True)
class AppliedPolicy(PolicyVersion):
    """A policy that is in force, with the content of its folder."""

    folder: Path
    config: dict[str, Any]
    locked: tuple[str, ...]
    workflows: dict[str, Any]  # by name
    rule_files: Mapping[str, str]  # the text of each, by a name such as `acme:guardians/team.toml`
    parents: tuple[str, ...]  # the policies that it extends, at any depth

    def family(self, policies: Iterable["AppliedPolicy"]) -> list["AppliedPolicy"]:
        """Return itself and those that it extends, in their order among `policies`."""
        return [each for each in policies if each.name in (*self.parents, self.name)]

    @property
    def layer(self) -> str:
        """Its name among the layers of the settings."""
        return f"policy {self}"

    @property
    def summary(self) -> PolicyVersion:
        return PolicyVersion(name=self.name, package=self.package, version=self.version)
