"""Finding secrets in text, in time that grows linearly with it."""

import base64
import functools
import itertools
import math
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from boundline_core.api import Redactor, is_secret

#: How sure it is that a value is a live secret. A `possible` one is only worth masking.
Certainty = Literal["possible", "likely", "certain"]

# A kind, how its tokens begin, and the rest. Each pattern starts with plain text, which `re` finds quickly.
_TOKENS = (
    ("an AWS access key", "AKIA ASIA", r"[A-Z0-9]{16}"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{36,255}+"),
    ("a GitHub token", "github_pat_", r"\w{60,255}+"),
    ("a GitLab token", "glpat-", r"[\w-]{20,255}+"),
    ("an Anthropic key", "sk-ant-", r"[\w-]{32,255}+"),
    ("an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{32,255}+"),
    ("an API key", "sk-", r"(?:or-v1-)?[A-Za-z0-9]{32,255}+"),
    ("a Google API key", "AIza", r"[\w-]{35}"),
    ("a Google client secret", "GOCSPX-", r"[\w-]{28}"),
    ("a Slack token", "xoxb- xoxp- xoxa- xoxs- xapp-", r"\d[\w-]{20,255}+"),
    ("a Slack webhook", "hooks.slack.com/services/", r"T\w{8,12}/B\w{8,12}/\w{24}"),
    ("a Stripe key", "sk_live_ rk_live_", r"[A-Za-z0-9]{20,255}+"),
    ("a SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("an npm token", "npm_", r"[A-Za-z0-9]{36}"),
    ("a PyPI token", "pypi-AgE", r"[\w-]{50,1000}+"),
    ("a Hugging Face token", "hf_", r"[A-Za-z0-9]{34}"),
    ("an Azure storage key", "AccountKey=", r"[A-Za-z0-9+/]{86}=="),
)
_SHAPES = [
    (kind, re.compile(rf"{start}(?:(?<![A-Za-z0-9]{start})|(?<=\\n{start}))({rest})(?!\w)", re.ASCII))
    for kind, starts, rest in _TOKENS
    for start in map(re.escape, starts.split())
]
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:[^-]|-(?!----)){1,16000}+)"
)
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,20}PRIVATE KEY")
_OF_A_KEY = re.compile(r"\W*+[\w+/=]*+(?:\\[nr])*+\W*+")  # a line, perhaps in quotes or in a diff
_KEY_LINE = re.compile(r"(?:\\[nr])*+([A-Za-z0-9+/]{40,})")
_KEY_RUN = re.compile(r"[A-Za-z0-9+/]{40,}+=*+")
_KEY_RUN_OR_TAIL = re.compile(rf"{_KEY_RUN.pattern}|(?<!\\)[A-Za-z0-9+/]++=*+(?=(?:\\[nr]|\W)*+\Z)")
_WEB_TOKEN = re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.([\w-]{20,}+)", re.ASCII)
_URL = re.compile(r"""://[^\s:/?#@"'`]{0,100}+:(?!\d+[?#])([^\s/@"'`]{1,200}+)@(?!sha\d+:)([\w.-]{1,255})""")
_LOGIN_TOKEN = re.compile(r"://([A-Za-z0-9_-]{20,255}+)@[\w.-]")  # as in Sentry's addresses
#: How the names begin that are worth a closer look. `is_secret` decides.
_STEMS = "secret|token|pass|pwd|_pw|_pat(?==)|cred|key|auth|dsn|salt|cookie"
_ASSIGNMENT = re.compile(
    rf"""(?<!\[)(?i:{_STEMS})[\w-]{{0,40}}+
    (?P<sign>\\?["']?\]?(?::\ ?\w{{1,10}}+)?[ \t]{{0,20}}+(?::=|=>|[:=])[ \t]{{0,20}}+|[ ](?!-))
    (?=(?P<quote>[bru]?\\?["'`])?(?P<value>[^\s"'`\\]{{4,500}}+))""",
    re.VERBOSE,
)
_NAME_BEFORE = re.compile(r"(?<![\w-])[\w-]++\Z")
_HEADER = re.compile(
    r"""(?:authorization\\?["']?\]?[ \t]{0,3}+[:=,][ \t]{0,3}+(?:b?\\?["'])?(?P<scheme>[a-z]{3,10}+[ ])?
    |bearer[ ])
    (?P<value>[\w.~+/|-]{8,}+=*+)(?![(\[])""",
    re.VERBOSE | re.IGNORECASE,
)
_STARTS = "|".join(re.escape(start) for _, starts, _ in _TOKENS for start in starts.split())
_SHORTENED = re.compile(
    rf"(?<![A-Za-z0-9])(?:{_STARTS})(?P<head>[\w-]{{0,255}}+)(?:\.\.\.|…|\[\d+ chars\])(?P<tail>[\w-]*+)"
)
_HINT = re.compile(rf"{_STARTS}|eyJ|://|(?i:{_STEMS}|bearer)")
_DUMMY = re.compile(
    r"example|dummy|fake|placeholder|sample|redacted|change_?-?me|your|notreal|invalid|test|mock|xxxxx|\*\*\*"
    r"|(.)\1{7}|1234567|abcdefg|deadbeef",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"^[%<\[~]|^\$\w{1,15}$|^\$[A-Z_]+$|[{}<>]|\$\(|\.\.\.|…"
)  # to a value that is elsewhere
_OWN_HOST = re.compile(r"[^.]+|127\..*|0\.0\.0\.0|(.*\.)?(example(\.\w+)?|test|invalid|local|localhost)")


class Secret(NamedTuple):
    start: int
    end: int
    value: str  # the same wherever it stands, however it is indented or quoted
    kind: str
    certainty: Certainty


def find_secrets(text: str) -> list[Secret]:
    """In order, and none inside another."""
    found: list[Secret] = []
    for secret in sorted(_candidates(text), key=lambda each: (each.start, each.certainty)):
        if not found or secret.start >= found[-1].end:
            found.append(secret)
        else:  # "certain" sorts first
            surer = min(found[-1], secret, key=lambda each: each.certainty)
            found[-1] = surer._replace(start=found[-1].start, end=max(found[-1].end, secret.end))
    return found


def masked(text: str) -> str:
    parts, position = [], 0
    for secret in find_secrets(text):
        parts += [text[position : secret.start], "[secret]"]
        position = secret.end
    return "".join(parts) + text[position:]


def masked_in_place(text: str) -> str:
    """With each private key masked run by run, so that its lines, and any code among them, stay."""

    def mask(key: re.Match[str]) -> str:
        if not _KEY_LINE.search(key[1], 0, 300):
            return key[0]
        runs = _KEY_RUN_OR_TAIL if _KEY_END.match(text, key.end()) else _KEY_RUN
        return runs.sub(lambda run: f"[secret:{zlib.crc32(run[0].encode()) % 4096:03x}]", key[0])

    return _PRIVATE_KEY.sub(mask, text)


def _candidates(text: str) -> Iterator[Secret]:
    yield from _of_environment(text)
    if len(text) < 200 and not _HINT.search(text):  # for a short text, one search is quicker than forty
        return
    for kind, shape in _SHAPES:
        for match in shape.finditer(text):
            real = not _DUMMY.search(match[1]) and _entropy(match[1]) > 2.5
            yield Secret(*match.span(), match[0], kind, "certain" if real else "possible")
    for match in _PRIVATE_KEY.finditer(text):
        first = _KEY_LINE.search(match[1], 0, 300)  # a header alone is code that reads keys
        if first and _entropy(body := "".join(_KEY_LINE.findall(match[1]))) > 4:
            yield Secret(*match.span(), body, "a private key", "certain")
    yield from _key_tails(text)
    for match in _WEB_TOKEN.finditer(text):
        yield Secret(*match.span(), match[0], "a signed web token", _likely(match[1]))
    for match in _URL.finditer(text):
        if not _REFERENCE.search(match[1]):
            yield Secret(*match.span(1), match[1], "a password in a URL", _of_password(match[1], match[2]))
    for match in _LOGIN_TOKEN.finditer(text):
        if is_random(match[1], 20):
            yield Secret(*match.span(1), match[1], "a token in a URL", "likely")
    yield from _assignments(text)
    yield from _headers(text)


def _assignments(text: str) -> Iterator[Secret]:
    """Yield the values of settings and command-line options that are named as secrets."""
    position = 0
    for match in _ASSIGNMENT.finditer(text):
        if match.start() < position or match["value"].count("=") > 10:  # a chain of settings
            continue
        before = _NAME_BEFORE.search(text[max(0, match.start() - 40) : match.start("sign")])
        name, value = before[0] if before else "", match["value"]
        is_option = name.startswith("--")
        if (match["sign"] == " " and not is_option) or not is_secret(name, value):
            continue
        is_literal = match["quote"] or not re.search(r"[.(\[]", value)
        certainty = _likely(value) if is_literal else "possible"
        is_setting = match["quote"] or name.isupper() or is_option or certainty == "likely"
        is_template = _REFERENCE.search(value) and not (match["quote"] and is_random(value, 32))
        is_lookup = name.lower() in ("key", "keys")  # of a dictionary, far more often than of a lock
        if is_setting and not is_template and not is_lookup:
            yield Secret(*match.span("value"), value, "a random value with a secret's name", certainty)
            position = match.end("value")


def _headers(text: str) -> Iterator[Secret]:
    for match in _HEADER.finditer(text):
        value = match["value"]
        if str(match["scheme"]).lower() == "basic " and _is_login(value):
            yield Secret(*match.span("value"), value, "a login in a header", "likely")
        elif is_secret("token" if match["scheme"] else "bearer", value):
            yield Secret(*match.span("value"), value, "a token in a header", _likely(value))


def _is_login(encoded: str) -> bool:
    """Return whether it is `user:password` in Base64, with a password that is no placeholder."""
    try:
        password = base64.b64decode(encoded).decode().partition(":")[2]
    except ValueError:
        return False
    return is_secret("password", password)


def shortened_tokens(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each token of a known kind whose middle has been left out."""
    for match in _SHORTENED.finditer(text):
        if is_random(match["head"] + match["tail"], 12):
            yield match.span()


def _key_tails(text: str) -> Iterator[Secret]:
    """A diff, or the end of some output, may begin in the middle of a private key."""
    ends = [match.start() for match in _KEY_END.finditer(text)]
    for previous, end in itertools.pairwise([0, *ends]):
        lines = reversed(text[previous:end].splitlines(keepends=True))
        tail = "".join(reversed([*itertools.takewhile(_OF_A_KEY.fullmatch, lines)]))
        first, body = _KEY_LINE.search(tail), "".join(_KEY_LINE.findall(tail))
        if first and _entropy(body) > 4:
            yield Secret(end - len(tail) + first.start(), end, body, "a private key", "likely")


def _of_environment(text: str) -> Iterator[Secret]:
    for name, value in _secret_variables().items():
        for match in re.finditer(re.escape(value), text):
            certainty: Certainty = "certain" if re.search(r"\d", value) else "likely"
            yield Secret(*match.span(), value, f"the value of ${name}", certainty)


@functools.cache
def _secret_variables() -> dict[str, str]:
    """Those that the core masks, less any that only says where a file of credentials is."""
    mask, values = Redactor().mask, {name: value.strip() for name, value in os.environ.items()}
    return {
        name: value
        for name, value in values.items()
        if mask(value, by_shape=False) == f"[secret:{name}]" and value[0] not in "/~"
    }


def _of_password(password: str, host: str) -> Certainty:
    if is_random(password, 12):
        return "certain"
    plain = _DUMMY.search(password) or re.search(r"(?i)pass|secret|token|^[a-z_-]+$|^.{1,5}$", password)
    return "possible" if plain or _OWN_HOST.fullmatch(host) else "certain"


def _likely(value: str) -> Certainty:
    return "likely" if is_random(value, 16) else "possible"


def is_random(value: str, shortest: int) -> bool:
    """Unlike words and names, it keeps changing between digits, capitals and small letters."""
    runs = len(re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", value))
    return (
        len(value) >= shortest and runs > len(value) / 4 and _entropy(value) > 3 and not _DUMMY.search(value)
    )


def _entropy(value: str) -> float:
    """In bits for each character."""
    return -sum(count / len(value) * math.log2(count / len(value)) for count in Counter(value).values())
