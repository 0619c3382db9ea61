"""What people call a repository, from its address."""

import re

_REMOTE = re.compile(r"(?:\w[\w+]*://[^/]+/|[^/]+:(?!//))([^?#@]+?)(?:\.git)?/*")


def path_at_host(address: str) -> str | None:
    """Return a repository's path at its host, such as `acme/shop`, or None if it has no host."""
    remote = _REMOTE.fullmatch(address)
    return remote[1].strip("/") if remote else None


def folder_name(address: str) -> str:
    """Return the name that a clone of this URL or path would have, such as `shop`."""
    path = path_at_host(address) or address.rstrip("/").removesuffix(".git")
    return path.rpartition("/")[2]
