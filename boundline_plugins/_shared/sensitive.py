"""The files that a worker must ask about, by their names, and those that the settings list."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

MOST_IN_A_FOLDER = 200
_BULKY = ("__pycache__/", "node_modules/", "venv/", "_cache/", "target/")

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


def secret_files(root: Path, paths: Iterable[str]) -> Iterator[str]:
    """Among `paths`, and near the top of those that are folders, which end in a slash."""
    for path in paths:
        if path.endswith("/") and not path.endswith(_BULKY):
            inner = (file for depth in ("*", "*/*") for file in (root / path).glob(depth))
            names = (file.relative_to(root).as_posix() for file in itertools.islice(inner, MOST_IN_A_FOLDER))
            yield from filter(SECRET_FILE.search, names)
        elif SECRET_FILE.search(path):
            yield path


def sensitive_kind(path: str) -> str | None:
    """What makes a file worth a question, as in "it is ..."."""
    if SECRET_FILE.search(path):
        return "a file for secrets"
    if CI_FILE.search(path):
        return "a CI file"
    return "a file of Boundline's" if path.lower().split("/")[0] == ".boundline" else None


@functools.cache
def listed(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a path matches these patterns, which are as in `.gitignore` but take any letter case."""
    if not patterns:
        return lambda path: False
    from pathspec import PathSpec

    lines = (re.sub(r"^(!?)\./", r"\1/", each.strip().lower().replace("\\", "/")) for each in patterns)
    spec = PathSpec.from_lines("gitignore", lines, backend="simple")
    return lambda path: spec.match_file(path.lower())
