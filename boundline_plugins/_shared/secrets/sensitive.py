"""The files that a worker must ask about: by their names, as git ignores them, or as the settings list."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath

from boundline_core.api import PathsLeftOut, Services

MOST_IN_A_FOLDER = 200
_BULKY = ("__pycache__/", "node_modules/", "venv/", "_cache/", "target/")
#: What a package manager, a build or a test run makes, and nobody writes by hand.
_GENERATED = re.compile(
    r"""(?:^|/)(?:node_modules|bower_components|\.yarn|\.pnpm-store|vendor|deps|Pods|(?:site|dist)-packages
        |(?:[^/]*[._-])?venv(?:[\d._-][^/]*)?|\.tox|\.nox|\.eggs|[^/]+\.(?:egg|dist)-info|__pycache__|__pypackages__|\.[^/]*cache|\.hypothesis
        |_?build|cmake-build-[^/]+|dist|out|target|obj|_*generated_*|gen|htmlcov|coverage|test-results
        |\.next|\.nuxt|\.svelte-kit|\.dart_tool|\.specify)/
    |(?:\.(?:py[cod]|pyi|o|a|so|class|map|lock|d\.ts|min\.js|pb\.go|tsbuildinfo)|_pb2(?:_grpc)?\.py|[._]generated\.\w+
        |(?:^|/)(?:_version\.py|package-lock\.json|\.DS_Store|\.coverage|coverage\.xml))$""",
    re.VERBOSE,
)

SECRET_FILE = re.compile(
    r"""(?:^|/)(?!.*\.(?:example|sample|template|dist|defaults?)$)(?:
    \.env(?:\.[^/]+|rc)?|[^/]+\.env|\.(?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars)
    |id_(?:rsa|dsa|ecdsa|ed25519)|[^/]+\.(?:pem|key|p12|pfx|jks|keystore|tfvars|tfstate)
    |(?:credentials|secrets?|service[-_]account[^/]*)\.(?:json|ya?ml|toml|ini)
    |\.(?:ssh|aws|gnupg|kube)/.+
    )$""",
    re.IGNORECASE | re.VERBOSE,
)
CI_FILE = re.compile(
    r"""(?:^|/)(?:\.github/(?:workflows|actions)|\.(?:gitea|forgejo)/workflows|\.(?:ci|circleci|buildkite|woodpecker|husky|githooks))(?:/|$)
    |(?:^|/)(?:(?:\.gitlab-ci|\.travis|\.drone|\.woodpecker|\.?appveyor|azure-pipelines|bitbucket-pipelines|cloudbuild)\.ya?ml|Jenkinsfile)$""",
    re.IGNORECASE | re.VERBOSE,
)


class PrivateFiles:
    """What git ignores and no tool has made, such as `local_settings.py`. People keep their keys there."""

    def __init__(self, services: Services) -> None:
        self._root = services.root
        if services.goal is None:
            ignored = services.ignored()
        else:  # not what the worker's commands have written since, such as a log
            ignored = [path for event in services.events_of(PathsLeftOut) for path in event.paths]
        self.places = {path for path in ignored if not self.is_generated(path)}  # folders end in a slash

    def __contains__(self, path: str) -> bool:
        folders = (f"{folder}/" for folder in PurePosixPath(path).parents)
        is_ignored = path in self.places or not self.places.isdisjoint(folders)
        return is_ignored and not self.is_generated(path)

    def is_generated(self, path: str) -> bool:
        if _GENERATED.search(path):
            return True
        folder = self._root / path.partition("/")[0]  # an environment may have any name
        return "/" in path and any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def secret_files(root: Path, paths: Iterable[str]) -> Iterator[str]:
    """Yield the files for secrets among `paths`, and near the top of those that are folders."""
    return filter(SECRET_FILE.search, near_the_top(root, paths))


def near_the_top(root: Path, paths: Iterable[str]) -> Iterator[str]:
    """Yield `paths`, with the first entries of each folder in its place. A folder ends in a slash."""
    for path in paths:
        if not path.endswith("/"):
            yield path
        elif not path.endswith(_BULKY):
            inner = (file for depth in ("*", "*/*") for file in (root / path).glob(depth))
            for file in itertools.islice(inner, MOST_IN_A_FOLDER):
                yield file.relative_to(root).as_posix()


def sensitive_kind(path: str) -> str | None:
    """Return what makes a file worth a question, as in "it is ..."."""
    if SECRET_FILE.search(path):
        return "a file for secrets"
    if CI_FILE.search(path):
        return "a CI file"
    return "a file of Boundline's" if path.lower().split("/")[0] == ".boundline" else None


@functools.cache
def listed(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a test of whether a path matches these patterns: as in `.gitignore`, but in any letter case."""
    if not patterns:
        return lambda path: False
    from pathspec import PathSpec

    lines = (re.sub(r"^(!?)\./", r"\1/", each.strip().lower().replace("\\", "/")) for each in patterns)
    spec = PathSpec.from_lines("gitignore", lines, backend="simple")
    return lambda path: spec.match_file(path.lower())
