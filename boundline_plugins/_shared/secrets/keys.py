"""The user's keys: in the environment, else in the system keyring or a private file."""

import contextlib
import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from boundline_core.api import BoundlineError, personal_folder
from boundline_plugins._shared import extras

VERSION = 1
_SERVICE = "boundline"
_IN_KEYRING = {"keyring": True}
_SYNONYMS = {"GEMINI_API_KEY": ("GOOGLE_API_KEY",), "ANTHROPIC_API_KEY": ("ANTHROPIC_AUTH_TOKEN",)}

Store = Literal["keyring", "file"]


def path() -> Path:
    return personal_folder() / "credentials.json"


def is_well_formed(key: str) -> bool:
    """Whether it could be sent in a header."""
    return key.isascii() and key.isprintable()


def exported_as(variable: str) -> str | None:
    """The variable of the environment that holds this key."""
    names = variable, *_SYNONYMS.get(variable, ())
    return next((name for name in names if os.environ.get(name, "").strip()), None)


def stored() -> dict[str, Store]:
    """Where each stored key is kept, by variable."""
    return {variable: "file" if "key" in entry else "keyring" for variable, entry in _read().items()}


def in_file() -> dict[str, str]:
    """Those that are kept in the file and not in the keyring, by variable."""
    try:
        return {variable: entry["key"] for variable, entry in _read().items() if "key" in entry}
    except (BoundlineError, RuntimeError):  # whoever needs a key will hear of it
        return {}


def find(variable: str) -> str | None:
    if name := exported_as(variable):
        return os.environ[name].strip()
    if (entry := _read().get(variable)) != _IN_KEYRING:
        return entry["key"] if entry else None
    with _keyring(f"read {variable} from") as keyring:
        key: str | None = keyring.get_password(_SERVICE, variable)
    return key


def save(variable: str, key: str) -> Store:
    with _editing() as entries:
        kept = False
        with contextlib.suppress(BoundlineError), _keyring(f"write {variable} to") as keyring:
            keyring.set_password(_SERVICE, variable, key)
            kept = keyring.get_password(_SERVICE, variable) == key  # a disabled keyring takes it silently
        entries[variable] = _IN_KEYRING if kept else {"key": key}
    return "keyring" if kept else "file"


def forget(variable: str) -> bool:
    """Whether there was such a key."""
    if variable not in _read():
        return False
    with _editing() as entries:
        if entries.pop(variable, None) == _IN_KEYRING:
            with _keyring(f"remove {variable} from") as keyring:
                if keyring.get_password(_SERVICE, variable) is not None:
                    keyring.delete_password(_SERVICE, variable)
    return True


@contextlib.contextmanager
def _keyring(purpose: str) -> Iterator[Any]:
    extras.require("keyring", "The system keyring")
    import keyring

    try:
        yield keyring
    except Exception as error:  # each backend has errors of its own
        raise BoundlineError(
            f"Cannot {purpose} the system keyring ({type(error).__name__}). Unlock it, or log in again.",
            code="keyring_unavailable",
            next_command="boundline models auth login",
        ) from None


def _read() -> dict[str, dict[str, Any]]:
    try:
        document = json.loads(path().read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise _damaged(f"cannot be read ({error.strerror})") from None
    except (ValueError, RecursionError):
        raise _damaged("is not valid JSON") from None
    match document:
        case {"version": int(version)} if version > VERSION:
            message = f"{path()} has format version {version}, which this Boundline does not know."
            raise BoundlineError(message, code="version_unknown", next_command="boundline --version")
        case {"version": int(), "keys": dict(entries)} if all(map(_is_entry, entries.values())):
            return entries
    raise _damaged("is not a list of keys")


def _is_entry(entry: object) -> bool:
    return entry == _IN_KEYRING or (isinstance(entry, dict) and isinstance(entry.get("key"), str))


def _damaged(problem: str) -> BoundlineError:
    import shlex

    message = f"{path()} {problem}. Remove it, and store the keys again with `boundline models auth login`."
    return BoundlineError(message, code="credentials_damaged", next_command=shlex.join(["rm", str(path())]))


@contextlib.contextmanager
def _editing() -> Iterator[dict[str, dict[str, Any]]]:
    try:
        with contextlib.ExitStack() as stack:
            personal_folder().mkdir(parents=True, exist_ok=True)
            folder = os.open(personal_folder(), os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield (entries := _read())
            _write({"version": VERSION, "keys": entries})
            os.fsync(folder)
    except OSError as error:
        raise BoundlineError(
            f"Cannot write {path()}: {error.strerror}.",
            code="file_unwritable",
            next_command="boundline models auth status",
        ) from None


def _write(document: dict[str, Any]) -> None:
    descriptor, draft = tempfile.mkstemp(dir=personal_folder(), prefix=".credentials-")  # born 0600
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            print(json.dumps(document, indent=2), file=file, flush=True)
            os.fsync(descriptor)
        Path(draft).replace(path())
    finally:
        Path(draft).unlink(missing_ok=True)
