"""Telling a secret by its name and its value: in the environment, in a file or on a command line."""

import enum
import functools
import os
import re

SHORTEST = 12  # masking a shorter word, such as "postgres", would garble ordinary text

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# These match the words of a name, in lower case and joined by underscores.
_SECRET_NAME = re.compile(
    r"""(?<![a-z])(?:
        (?P<sure>[a-z]*(?:pass(?:word|wd|phrase)|secret|token)|(?:db|ssh)?pass|pat|cred(?:s|entials?)|salt
            |(?<=_)pwd?|authorization|access_key_id|custom_headers|auth_content
            |(?:api|access|account|secret|private|signing|encryption|master|license|auth)_?key)
        |(?P<doubtful>key|auth|dsn|pwd|bearer|cookie|webhook(?:_url)?|secrets|tokens|keys)
    )(?![a-z])""",
    re.VERBOSE,
)
_QUALIFIERS = re.compile(
    r"(_(\d+|r[ow]|read|only|readonly|write|admin|prod|production|live|staging|stage|dev|test|ci|local"
    r"|old|new|previous|backup|base|b|value))*"
)
_ABOUT_A_SECRET = re.compile(
    r"(?<![a-z])(file|path|dir|sock|socket|ur[il]|endpoint|host|domain|name|id|arn|type|header|field|prefix"
    r"|issuer|audience|provider|backend|algorithm|helper|command|cmd|env|var|fingerprint|sha|digest)s?[_\d]*$"
    r"|(?<![a-z])(cache|sort|primary|foreign|partition|routing|idempotency|project|public|config)_key"
)
_SWITCH = re.compile(r"(no|skip|ask|use|has|is|with|without|enable|disable|require|max|min|num|eos|bos|pad)_")
_PASSWORD_NAME = re.compile(r"pass|pwd?(?![a-z])", re.IGNORECASE)

_STOCK_VALUE = re.compile(
    r"(my|super|top)?[-_]?(test(ing)?|dev|local|secret|pass(w[o0]rd)?|token|key|postgres|mysql|redis|root|admin"
    r"|guest|user|example|dummy|fake|none|null|empty|default|true|false|yes|no|on|off|todo|foo|bar|abc)"
    r"([-_]?(123|key|secret|token|pass(word)?))?|\d{0,3}|0+|1234(56?)?|[x*.]+|your[-_ ].*|.*change.?me.*",
    re.IGNORECASE,
)
_SAYS_MADE_UP = re.compile(
    r"(?<![a-z])(test|dummy|fake|example|sample|placeholder|mock|insecure|unsafe|unused|not[-_ ]"
    r"|(dev|development|local|ci)(?![a-z]))",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"\$[({].*|\$\d|\$(?P<variable>[A-Z_][A-Z\d_]*|[a-z]+(_[a-z\d]+)+)([/:$-].*)?|`.*|<.*>|\{.*\}|%\w+%|%\(?\w*\)?s"
    r"|.*(\$\{\w|\[secret[]:]).*|(id|type|src|source|env)=.*",  # the last as in `docker build --secret`
    re.DOTALL,
)
_PLAIN_WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)?\d{0,4}")
_ADDRESS = re.compile(r"[a-z][\w+.-]*://(?:(?P<login>[^/@]*)@)?[^/?]*(?P<rest>.*)", re.DOTALL)
_FILE_NAME = re.compile(r"[\w.~-]*/[\w./-]+|[\w.-]+\.[a-z]{2,5}(::.+)?")


class Secrecy(enum.Enum):
    NONE = enum.auto()
    FAINT = enum.auto()  # it only has such a word in it, as `AUTH_USER_MODEL` does
    DOUBTFUL = enum.auto()  # the value decides, as for `STORAGE_KEY` or `DATABASE_DSN`
    SURE = enum.auto()


@functools.lru_cache(maxsize=4096)
def secrecy_of(name: str) -> Secrecy:
    """Return what a name says of its value. `DB_PASSWORD`, `--db-password` and `dbPassword` are one name."""
    words = "_".join(_WORD.findall(name)).lower()
    matches = list(_SECRET_NAME.finditer(words))
    if not matches or (matches[-1].end() < len(words) and _ABOUT_A_SECRET.search(words)):
        return Secrecy.NONE
    for match in matches:
        if match["sure"] and _QUALIFIERS.fullmatch(words, match.end()) and not _SWITCH.match(words):
            return Secrecy.SURE
    is_ordinary_key = matches[-1][0] == "key" and _ABOUT_A_SECRET.search(words)
    if is_ordinary_key:
        return Secrecy.NONE
    return Secrecy.DOUBTFUL if _QUALIFIERS.fullmatch(words, matches[-1].end()) else Secrecy.FAINT


def is_secret(name: str, value: str, *, among_secrets: bool = False) -> bool:
    """Return whether `name = value` gives a secret away, and is no placeholder, path or reference.

    `among_secrets` says that it stands in a file such as `.env`, where a plain word may be one too.
    """
    secrecy = secrecy_of(name)
    if secrecy is Secrecy.NONE or is_stock_value(value) or _is_reference(value) or is_path(value):
        return False
    if address := _ADDRESS.fullmatch(value):
        return is_generated(f"{address['login'] or ''} {address['rest']}", shortest=SHORTEST)
    if is_generated(value, shortest=16):
        return True
    if among_secrets:
        is_long = len(value) >= SHORTEST and (secrecy is Secrecy.DOUBTFUL or any(map(str.isdigit, value)))
        return secrecy is Secrecy.SURE or is_long or is_generated(value)
    if _FILE_NAME.fullmatch(value) or (_SAYS_MADE_UP.search(value) and re.fullmatch(r"[\w. -]+", value)):
        return False
    if secrecy is not Secrecy.SURE:
        return is_generated(value, shortest=SHORTEST)
    return len(value) >= (6 if is_password_name(name) or is_no_word(value) else SHORTEST)


def is_secret_variable(name: str, value: str) -> bool:
    """Return whether an environment variable is kept from child processes because of its name."""
    secrecy = secrecy_of(name)
    if secrecy is Secrecy.NONE or (name.upper().endswith("PWD") and is_path(value)):
        return False
    return secrecy is Secrecy.SURE or name.upper().split("_")[-1] == "KEY" or is_secret(name, value)


def is_password_name(name: str) -> bool:
    return bool(_PASSWORD_NAME.search(name))


def is_stock_value(value: str) -> bool:
    """Return whether it is what people type when any value will do, such as `test` or `postgres`."""
    return len(value) <= 100 and bool(_STOCK_VALUE.fullmatch(value))


def is_no_word(value: str) -> bool:
    """Return whether it mixes letters with digits, signs or inner capitals, as words seldom do."""
    return bool(re.search(r"[^\W\d_]", value) and re.search(r"\d|[^\w .-]|[a-z][A-Z]", value))


def is_generated(value: str, shortest: int = 8) -> bool:
    """Return whether it has a stretch that keeps changing between digits, capitals and small letters."""
    for stretch in re.findall(rf"[^\s/:.,=_-]{{{shortest},}}", value):
        if len(_WORD.findall(stretch)) > len(stretch) / 4:
            return True
    is_uuid = re.fullmatch(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", value)
    return bool(is_uuid) or len(without_words(value)) >= 2 * shortest


def without_words(value: str) -> str:
    """Return what is left of it without its separators and plain words, as of `sk-ant-api03-`: nothing."""
    parts = re.split(r"[\s/:.,=@_-]+", value)
    odd = [part for part in parts if not _PLAIN_WORD.fullmatch(part)]
    return "".join(part for part in odd if len(_WORD.findall(part)) > len(part) / 4)


def is_path(value: str) -> bool:
    """Return whether it only says where a secret is."""
    if not value.startswith(("/", "~/", "./", "../")):
        return False
    begins_with_a_word = re.match(r"[~.]*/(Users|[a-z._-]+)/", value)
    return bool(begins_with_a_word) or os.path.lexists(os.path.expanduser(value))  # noqa: PTH111


def _is_reference(value: str) -> bool:
    """Return whether it stands for a value that is elsewhere, as `$TOKEN` does and `$2b$12$Qx` does not."""
    match = _REFERENCE.fullmatch(value)
    return match is not None and not is_generated(match["variable"] or "")
