"""The `secrets` guardian: keys, tokens and passwords that a change brings into the repository."""

import hashlib
from collections.abc import Iterator
from pathlib import PurePosixPath

from boundline_core.api import Change, FileChange, Finding, Services
from boundline_plugins._shared.secrets.patterns import Secret, find_secrets

_FIX = (
    "Take it out, and read it from the environment or an ignored file. Revoke it if it is real. "
    "A made-up value passes if it says so, with EXAMPLE or dummy in it."
)
_AGAIN = "boundline check --guardian secrets"
MOST_NAMED = 50  # for each file


def check(change: Change, services: Services) -> Iterator[Finding]:
    found = {file.path: secrets for file in change.files if (secrets := _secrets(file.new))}
    if not found:
        return
    ignored = set(services.ignored())
    shared = [file for file in change.files if not _is_within(file.path, ignored)]
    known = {value for file in shared for value in _secrets(file.old)}
    for file in shared:
        new = [secret for value, secret in found.get(file.path, {}).items() if value not in known]
        yield from _findings(file, sorted(new, key=lambda secret: secret.certainty))


def applies(change: Change, services: Services) -> bool:
    return any(not file.is_deleted for file in change.files)


def _secrets(content: bytes | None) -> dict[str, Secret]:
    """Return the first place of each secret, by its value."""
    first: dict[str, Secret] = {}
    for secret in find_secrets(_text(content)):
        if secret.certainty != "possible":
            first.setdefault(secret.value, secret)
    return first


def _text(content: bytes | None) -> str:
    """Decode without the zero bytes. Secrets are ASCII, so UTF-16 then reads as well as any other text."""
    return (content or b"").replace(b"\0", b"").decode(errors="replace")


def _is_within(path: str, places: set[str]) -> bool:
    return path in places or any(f"{folder}/" in places for folder in PurePosixPath(path).parents)


def _findings(file: FileChange, secrets: list[Secret]) -> Iterator[Finding]:
    text = _text(file.new) if secrets else ""
    groups = [[secret] for secret in secrets[:MOST_NAMED]] + [secrets[MOST_NAMED:]]
    for group in filter(None, groups):
        first, certain = group[0], group[0].certainty == "certain"
        what = first.kind if len(group) == 1 else f"{len(group):,} more secrets"
        yield Finding(
            severity="blocker" if certain else "warning",
            message=f"The change adds {what}." if certain else f"The change may add a secret: {what}.",
            path=file.path,
            line=text.count("\n", 0, first.start) + 1,
            fix=_FIX,
            command=_AGAIN,
            rule="secret" if certain else "likely-secret",
            key=hashlib.sha256(ascii(sorted(each.value for each in group)).encode()).hexdigest()[:16],
        )
