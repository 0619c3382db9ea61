"""Finding a project's packages. The links between a workspace's packages are copied as links."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from boundline_core.api import EnvironmentFolder
from boundline_plugins._shared.environments.folders import folder_at
from boundline_plugins.environments.node import plug_n_play

#: The shims of programs, the installers' state, and Prisma's generated client.
_NAMES_A_PATH = re.compile(r"(^|/)\.bin/[^/]+$|^\.[^/]+$|(^|/)\.prisma/client/[^/]+\.js$")
#: By default pnpm makes hard links into its store, which the user's own packages share.
_PNPM = dict.fromkeys(
    ("npm_config_package_import_method", "pnpm_config_package_import_method"), "clone-or-copy"
)
_PNP_FILES = (".pnp.cjs", ".pnp.js", ".pnp.data.json")


def find(workspace: Path, ignored: Sequence[Path]) -> Iterator[EnvironmentFolder]:
    link = workspace / "node_modules"  # which git may track
    for path in [*ignored, link] if link.is_symlink() else ignored:
        if path.name == "node_modules" and path.is_dir():
            yield attrs.evolve(
                folder_at(path),
                relocates=lambda file: bool(_NAMES_A_PATH.search(file)),
                variables=_PNPM if (path / ".pnpm").is_dir() else {},
            )
        elif path.name in _PNP_FILES:
            adapt = functools.partial(plug_n_play.lead_to_cache, path.parent)
            yield EnvironmentFolder(path=path.parent, relocates=_PNP_FILES.__contains__, adapt=adapt)
