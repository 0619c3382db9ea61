"""Finding the workspace of uv, npm, pnpm, Yarn or Bun that a folder is a member of."""

from collections.abc import Callable
from pathlib import Path

from boundline_plugins._shared.environments.documents import (
    read_json,
    read_toml,
    read_yaml,
    strings,
    value_at,
)
from boundline_plugins._shared.environments.folders import enclosing_folders
from boundline_plugins._shared.runners.packages.paths import is_listed


def uv_workspace(folder: Path) -> Path | None:
    """Return the root of the uv workspace that has this folder as a member, or as its root."""

    def patterns(root: Path) -> list[str]:
        table = value_at(read_toml(root / "pyproject.toml"), "tool", "uv", "workspace")
        excluded = [f"!{pattern}" for pattern in strings(value_at(table, "exclude"))]
        return strings(value_at(table, "members")) + excluded

    return _root_of(folder, patterns)


def node_workspace(folder: Path) -> Path | None:
    """Return the root of the JavaScript workspace that has this folder as a member, or as its root."""

    def patterns(root: Path) -> list[str]:
        declared = value_at(read_json(root / "package.json"), "workspaces")
        pnpms = value_at(read_yaml(root / "pnpm-workspace.yaml"), "packages")
        return strings(pnpms or value_at(declared, "packages") or declared)

    return _root_of(folder, patterns)


def _root_of(folder: Path, patterns_of: Callable[[Path], list[str]]) -> Path | None:
    for root in enclosing_folders(folder):
        patterns = patterns_of(root)
        if patterns and (root == folder or is_listed(f"{folder.relative_to(root)}/", patterns)):
            return root
    return None
