"""The caches outside the workspace that a project's tools write to, which an agent's sandbox must allow."""

import contextlib
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from boundline_core.api import Services


class Cache(NamedTuple):
    programs: str  # a pattern for those that use it
    files: str  # a pattern for the names of files that show that the project does
    variable: str  # that moves it
    default: str
    inner: tuple[str, ...] = ("",)  # the folders in it that hold neither programs nor settings


_NATIVE = "~/Library/Caches" if sys.platform == "darwin" else "{xdg}"
_GO = r"go", r"go\.(mod|work)"
_CACHES = (
    Cache(*_GO, "GOCACHE", f"{_NATIVE}/go-build"),
    Cache(*_GO, "GOMODCACHE", "{gopath}/pkg/mod"),
    Cache("golangci-lint", r"\.golangci\..*", "GOLANGCI_LINT_CACHE", f"{_NATIVE}/golangci-lint"),
    Cache("uvx?", r"uv\.(lock|toml)", "UV_CACHE_DIR", "{xdg}/uv"),
    Cache("pip3?|tox|nox", r"tox\.(ini|toml)|noxfile\.py", "PIP_CACHE_DIR", f"{_NATIVE}/pip"),
    Cache("poetry", r"poetry\.lock", "POETRY_CACHE_DIR", f"{_NATIVE}/pypoetry", ("cache", "artifacts")),
    Cache("pdm", r"pdm\.lock", "PDM_CACHE_DIR", f"{_NATIVE}/pdm"),
    Cache("np[mx]", r"package-lock\.json", "npm_config_cache", "~/.npm", ("_cacache", "_logs")),
    Cache("yarn", r"yarn\.lock", "YARN_CACHE_FOLDER", f"{_NATIVE}/yarn"),
    Cache("bunx?", r"bun\.lockb?", "BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache"),
    Cache("deno", r"deno\.(jsonc?|lock)", "DENO_DIR", f"{_NATIVE}/deno"),
    Cache("cargo", r"Cargo\.toml", "CARGO_HOME", "~/.cargo", ("registry", "git")),
    Cache("cargo", r"Cargo\.toml", "CARGO_TARGET_DIR", ""),
    Cache("mvnw?", r"pom\.xml", "", "~/.m2/repository"),
    Cache(
        "gradlew?",
        r"build\.gradle(\.kts)?",
        "GRADLE_USER_HOME",
        "~/.gradle",
        ("caches", "daemon", "native", "wrapper", ".tmp"),
    ),
    Cache("dotnet", r".*\.[cf]sproj", "NUGET_PACKAGES", "~/.nuget/packages"),
    Cache("zig", r"build\.zig", "ZIG_GLOBAL_CACHE_DIR", "{xdg}/zig"),
    Cache("ccache", "", "CCACHE_DIR", f"{_NATIVE}/ccache"),
)


def writable_caches(services: Services) -> list[str]:
    """Return the caches of the tools that the project uses, and create those that are missing.

    No tool is asked where its cache is, as the repository's settings could then name any folder.
    """
    names = {path.rpartition("/")[2] for path in services.files()}
    words: set[str] = set()
    for check in services.settings.checks:
        words.update(re.findall(r"[\w-]+", f"{check.prepare or ''} {check.command}"))
    folders = []
    for cache in _CACHES:
        is_moved = cache.inner == ("",) and os.environ.get(cache.variable)
        if is_moved or _any_matches(cache.programs, words) or _any_matches(cache.files, names):
            folders += _created(cache)
    return folders


def _any_matches(pattern: str, words: set[str]) -> bool:
    return any(map(re.compile(pattern).fullmatch, words))


def _created(cache: Cache) -> list[str]:
    xdg = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    gopath = os.environ.get("GOPATH", "").partition(os.pathsep)[0] or "~/go"
    top = Path(os.environ.get(cache.variable) or cache.default.format(xdg=xdg, gopath=gopath)).expanduser()
    if not top.is_absolute() or Path.home().is_relative_to(top):
        return []
    folders = []
    for name in cache.inner:
        with contextlib.suppress(OSError):  # then the tool could not write there anyway
            (top / name).mkdir(parents=True, exist_ok=True)
            folders.append(str(top / name))
    return folders
