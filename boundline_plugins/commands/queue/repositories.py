"""Reading a list of repositories."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from boundline_core.api import BoundlineError, Exit, read_authored
from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins._shared.sessions.queued_goals import RUN

MOST_REPOSITORIES = 1000
_AGAIN = 'boundline queue add "TEXT" --repos FILE'
_URL = re.compile(r"(https?|ssh|git|file)://\S.*|\w[\w.-]*(@[\w.-]+)?:(?!:|//)\S+", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#.*")


def is_url(repository: str) -> bool:
    return not repository.startswith("/")


def not_cloned(repository: str, cause: str) -> BoundlineError:
    message = f"{repository} could not be cloned: {cause}."
    return BoundlineError(message, code="clone_failed", next_command=RUN, exit_code=Exit.REJECTED)


def read_repositories(name: str) -> list[str]:
    """Return each repository once, as a URL or an absolute path. The name `-` is standard input."""
    file = None if name == "-" else Path(name)
    found: dict[str, str] = {}
    for number, line in enumerate(read_authored(file, next_command=_AGAIN).splitlines(), 1):
        is_a_path = os.path.lexists(line.strip())  # even if it has a # in it
        if text := (line if is_a_path else _COMMENT.sub("", line)).strip():
            repository = _repository(text, file.parent if file else Path(), f"Line {number} of {name}")
            found.setdefault(_identity(repository), repository)
        if len(found) > MOST_REPOSITORIES:
            raise _invalid(f"{name} lists more than {MOST_REPOSITORIES:,} repositories. Split it.")
    if not found:
        raise _invalid(f"{name} lists no repository. Give a path or a git URL to a line.")
    return list(found.values())


def _repository(text: str, beside: Path, place: str) -> str:
    """A relative path is from the current folder or, if nothing is there, from the list's own."""
    if not _URL.fullmatch(text):
        path = os.path.expanduser(text)  # noqa: PTH111
        try:
            return os.path.realpath(path if os.path.lexists(path) else beside / path)
        except UnicodeError:
            raise _invalid(f"{place} has letters that a path cannot have in this locale.") from None
    try:
        has_password = urlsplit(text).password
    except ValueError as error:
        raise _invalid(f"{place} is not a URL: {error}.") from None
    if has_password or masked(text) != text:
        raise _invalid(
            f"{place} holds a password or a token, which the queue must not keep. "
            "Give it to git's credential helper, or use SSH."
        )
    return text


def _identity(repository: str) -> str:
    return repository.rstrip("/").removesuffix(".git") if is_url(repository) else repository


def _invalid(message: str) -> BoundlineError:
    return BoundlineError(message, code="repositories_invalid", next_command=_AGAIN)
