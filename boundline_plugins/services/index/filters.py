"""Which files stay out of the index, and what the others are for."""

import codecs
import enum
import hashlib
import re
from pathlib import Path

from boundline_plugins._shared.source.kinds import is_code, is_document

MOST_BYTES = 1_000_000
LONGEST_MEAN_LINE = 400

_VENDORED = re.compile(r"/(?:node_modules|bower_components|site-packages|\.?venv|__pycache__|\.tox|\.yarn)/")
_SPEC_KIT = re.compile(r"^/\.specify/|^/\.[^/]+/(?:[^/]+/)?speckit[.-]")  # its scripts, templates and prompts
_GENERATED = (
    *(".min.js", ".min.css", ".map", ".lock", "-lock.json", "-lock.yaml", "shrinkwrap.json", "go.sum"),
    *(".po", ".pot", ".snap", ".svg", "_pb2.py", ".pb.go", "/pkg-info", ".egg-info/sources.txt"),
)
_GENERATED_NOTE = re.compile(
    rb"^\W*@generated\b|(auto\w*[- ]?generated|generated(?=\W+(auto|by|code|file|from|using|with|do not)))"
    rb".{0,200}\bdo not (edit|modify)",
    re.I | re.M | re.S,
)
_TEST_FILE = re.compile(
    r"(?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$|[._-](?:test|spec|test-d|tst)\.\w+$|[a-z](?:Tests?|IT)\.java$"
)
_TEST_FOLDER = re.compile(
    r"^(?:testing|tests?|specs?|e2e)[/_-]|(?:^|/)(?:tests|__tests__|__mocks__|testdata|fixtures|src/test)/"
)
_ASIDE = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[_-]party|examples?|samples|benchmarks?)/"
    r"|^(?:docs?|documentation|website|demos?|bench|dist|changelog[^/]*)/",
    re.IGNORECASE,
)
_MARKUP = (".html", ".htm", ".css", ".scss", ".sass", ".less", ".j2", ".jinja", ".in", ".d.ts", ".pyi")


class Role(enum.IntEnum):
    SOURCE = 0
    SUPPORT = 1  # configuration, templates, styles and declarations
    ASIDE = 2  # documents, examples and other projects' code
    TEST = 3


class LeftOut(Exception):
    """The message is the reason, in a word or two."""


def role_of(path: str) -> Role:
    # A Python package may ship `test` helpers as part of its product.
    if (
        _TEST_FILE.search(path)
        or _TEST_FOLDER.search(path)
        or ("/test/" in path and not path.endswith(".py"))
    ):
        return Role.TEST
    if _ASIDE.search(path) or is_prose(path):
        return Role.ASIDE
    is_source = is_code(path) and not path.lower().endswith(_MARKUP) and not path.startswith(".")
    return Role.SOURCE if is_source else Role.SUPPORT


def own_name(path: str) -> str:
    """Less its suffix. For a file such as `__init__.py` or `index.js`, its folder's."""
    return re.sub(r"(/(__init__|index|mod))?\.\w+$", "", path).rpartition("/")[2]


def is_prose(path: str) -> bool:
    return is_document(path) or path.lower().endswith(".txt")


def is_generated(path: str) -> bool:
    path = f"/{path.lower()}"
    return path.endswith(_GENERATED) or bool(_VENDORED.search(path) or _SPEC_KIT.match(path))


def content_of(root: Path, path: str) -> bytes:
    """A file that belongs in the index, with plain line endings and no BOM."""
    try:
        with (root / path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError:
        raise LeftOut("unreadable") from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise LeftOut("UTF-16")
    if b"\0" in content:
        raise LeftOut("binary")
    if len(content) > MOST_BYTES:
        raise LeftOut("too large")
    content = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if len(content) > LONGEST_MEAN_LINE * (content.count(b"\n") + 5) and not is_prose(path):
        raise LeftOut("minified")
    if not is_prose(path) and _GENERATED_NOTE.search(content[:500]):
        raise LeftOut("generated")
    return content


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
