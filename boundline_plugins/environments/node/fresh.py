"""Giving a new clone the packages of its lock files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from boundline_core.api import Install
from boundline_plugins._shared.environments.documents import read_text
from boundline_plugins._shared.environments.projects import projects_to_install
from boundline_plugins._shared.runners.packages.languages import JAVASCRIPT
from boundline_plugins._shared.runners.packages.model import Packages
from boundline_plugins._shared.runners.packages.paths import reader
from boundline_plugins.environments.node.installers import INSTALLERS, install_in, named_installer

_FROZEN = {
    "npm": "npm ci --no-audit --no-fund",
    "pnpm": "pnpm install --frozen-lockfile",
    "yarn": "yarn install --frozen-lockfile",
    "bun": "bun install --frozen-lockfile",
}
_VARIABLES = {
    "NODE_ENV": None,  # `production` would leave out the test tools
    "HUSKY": "0",  # it would give the clone hooks, which a later commit would run
}


def installs(root: Path, files: Sequence[str]) -> Iterator[Install]:
    packages = Packages(files, reader(root))
    for package in projects_to_install(packages, JAVASCRIPT):
        folder, manifest = root / package.folder, package.manifest
        if not (manifest.needs_names or manifest.needs_paths or manifest.members):
            continue
        lock = _lock_in(folder)
        install = install_in(folder, lock)
        if lock and lock.name != "pnpm-workspace.yaml":
            install = attrs.evolve(install, command=_frozen_command(lock))
        yield attrs.evolve(install, variables={**install.variables, **_VARIABLES})


def _lock_in(folder: Path) -> Path | None:
    """Return the file that tells the installer. That of another than the named one is a leftover."""
    named = named_installer(folder)
    locks = (folder / name for name, installer in INSTALLERS.items() if named in (None, installer))
    return next(filter(Path.is_file, locks), None)


def _frozen_command(lock: Path) -> str:
    is_berry = lock.name == "yarn.lock" and "\n__metadata:" in f"\n{read_text(lock)}"
    return "yarn install --immutable" if is_berry else _FROZEN[INSTALLERS[lock.name]]
