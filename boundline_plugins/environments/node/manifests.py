"""The packages that `package.json` and the lock files declare."""

import json
import posixpath
import re
from collections.abc import Iterator

from boundline_plugins._shared.environments.documents import by_name, value_at, version_of

PATTERNS = (
    *("package.json", "pnpm-workspace.yaml"),
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"),
)
_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_OVERRIDES = ("overrides", "resolutions", "pnpm.overrides")
# A YAML parser would take seconds over a large lock file.
_IN_PNPM_LOCK = re.compile(r"^  '?/?(@?[^@\s']+)[@/](\d[^('\s:_]*)\S*:", re.MULTILINE)
_IN_YARN_LOCK = re.compile(r'^"?(@?[^@\s"]+)@(.*):\r?\n  version:? "?([^"\s]+)', re.MULTILINE)


def declared(path: str, content: bytes) -> dict[str, str]:
    text = content.decode("utf-8-sig")
    match posixpath.basename(path):
        case "package.json":
            return by_name(_in_tables({**json.loads(text)}, (*_TABLES, *_OVERRIDES)))
        case "pnpm-workspace.yaml":
            return by_name(_in_catalogs(text))
        case "pnpm-lock.yaml":
            return by_name(_IN_PNPM_LOCK.findall(text))
        case "yarn.lock":
            entries = _IN_YARN_LOCK.findall(text)
            return by_name((name, version) for name, wanted, version in entries if "workspace:" not in wanted)
        case _:
            return by_name(_in_npm_lock(text))


def _in_tables(document: object, tables: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for table in tables:
        for name, entry in (value_at(document, *table.split(".")) or {}).items():
            yield name, version_of(entry)


def _in_catalogs(text: str) -> Iterator[tuple[str, str]]:
    import yaml

    try:
        document = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error
    named = [f"catalogs.{name}" for name in value_at(document, "catalogs") or ()]
    return _in_tables(document, ("catalog", "overrides", *named))


def _in_npm_lock(text: str) -> Iterator[tuple[str, str]]:
    lock = json.loads(text)
    if "packages" not in lock:  # as npm 6 wrote it
        yield from ((name, package["version"]) for name, package in lock.get("dependencies", {}).items())
    for place, package in lock.get("packages", {}).items():
        if "node_modules/" in place and "version" in package:
            yield place.rpartition("node_modules/")[2], package["version"]
