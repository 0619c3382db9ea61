"""Cargo's `target` folders and crates. Cargo fetches what the lock file names by itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import tomli

from boundline_core.api import Environment, Install, PackageChange, hookimpl
from boundline_plugins._shared.environments.documents import by_name, version_of
from boundline_plugins._shared.environments.folders import Copies, nearest_with
from boundline_plugins.environments.cargo import discovery

_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")


def declared(path: str, content: bytes) -> dict[str, str]:
    """Return the crates from elsewhere. The workspace's own are source."""
    document = tomli.loads(content.decode("utf-8-sig"))
    if path.endswith(".lock"):
        return by_name(
            (crate["name"], crate["version"]) for crate in document["package"] if "source" in crate
        )
    crates = []
    for holder in (document, document.get("workspace", {}), *document.get("target", {}).values()):
        for table in _TABLES:
            for name, entry in holder.get(table, {}).items():
                if isinstance(entry, str) or not {"path", "workspace"} & entry.keys():
                    crates.append((name, version_of(entry)))
    return by_name(crates)


def installs(root: Path, changes: Sequence[PackageChange], copies: Copies) -> Iterator[Install]:
    manifests = {root / change.path for change in changes}
    folders = {(nearest_with(["Cargo.lock"], file.parent, root) or file).parent for file in manifests}
    for folder in sorted(folders):
        yield Install(folder=folder, advice="cargo fetch")


@hookimpl
def boundline_environments() -> list[Environment]:
    return [
        Environment(
            name="cargo",
            find=discovery.find,
            manifests=("Cargo.toml", "Cargo.lock"),
            declared=declared,
            installs=installs,
        )
    ]
