"""Installing with npm, pnpm, Yarn or Bun, whichever the project uses."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core.api import Install, PackageChange
from boundline_plugins._shared.environments.folders import Copies, nearest_with

INSTALLERS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
#: Where CI is set, these installers would refuse to bring the lock file up to date. Nobody is there to ask.
_OPTIONS = {
    "npm": " --no-audit --no-fund",
    "pnpm": " --no-frozen-lockfile --config.confirmModulesPurge=false",
}
_VARIABLES = {
    "YARN_ENABLE_IMMUTABLE_INSTALLS": "false",
    "YARN_NM_MODE": "classic",  # copies, and no hard links that the user's packages share
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
}


def installs(root: Path, changes: Sequence[PackageChange], copies: Copies) -> Iterator[Install]:
    locks: dict[Path, Path | None] = {}
    for path in sorted({change.path for change in changes}):
        own = (root / path).parent
        lock = nearest_with(list(INSTALLERS), own, root)
        found = lock or nearest_with(["node_modules"], own, root)
        locks[found.parent if found else own] = lock
    for folder, lock in locks.items():
        is_installed = any((folder / name).exists() for name in ("node_modules", ".pnp.cjs"))
        if (folder / "package.json").is_file() and (is_installed or root.is_relative_to(folder)):
            yield install_in(folder, lock)  # any other project, such as a test's fixture, is not in use


def install_in(folder: Path, lock: Path | None) -> Install:
    installer = INSTALLERS[lock.name] if lock else named_installer(folder) or "npm"
    command = f"{installer} install{_OPTIONS.get(installer, '')}"
    if installer == "npm" and not lock:
        command += " --no-package-lock"
    return Install(
        folder=folder,
        advice=f"{installer} install",
        command=command,
        target=folder / "node_modules",
        variables=_VARIABLES,
    )


def named_installer(folder: Path) -> str | None:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        name = str(json.loads((folder / "package.json").read_bytes())["packageManager"]).partition("@")[0]
        if name in INSTALLERS.values():
            return name
    return None
