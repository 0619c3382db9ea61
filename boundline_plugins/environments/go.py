"""Go's modules. Go fetches them by itself, into a cache where each version has its own folder."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from boundline_core.api import Environment, Install, PackageChange, hookimpl
from boundline_plugins._shared.environments.folders import Copies

_DIRECTIVE = re.compile(r"^(require|replace)\s*(?:\((.*?)^\s*\)|([^\n]*))", re.MULTILINE | re.DOTALL)


def declared(path: str, content: bytes) -> dict[str, str]:
    """Return the versions in `go.mod`, which are the selected ones. `go.sum` only adds their hashes."""
    modules, replaced = {}, {}
    for directive, block, line in _DIRECTIVE.findall(re.sub(r"//.*", "", content.decode("utf-8-sig"))):
        for words in filter(None, map(str.split, (block or line).splitlines())):
            if directive == "require":
                modules[words[0]] = words[1]
            else:
                replaced[words[0]] = " ".join(words[words.index("=>") + 1 :])
    return modules | replaced


def installs(root: Path, changes: Sequence[PackageChange], copies: Copies) -> Iterator[Install]:
    for path in sorted({change.path for change in changes}):
        yield Install(folder=(root / path).parent, advice="go mod download")


@hookimpl
def boundline_environments() -> list[Environment]:
    return [Environment(name="go", manifests=("go.mod",), declared=declared, installs=installs)]
