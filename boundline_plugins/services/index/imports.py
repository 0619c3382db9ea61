"""Imports as keys. A file imports another if it asks for a key that the other answers to.

So each file is read alone, and an import finds its target even if that is added later.
"""

import posixpath
import re
from collections.abc import Callable, Iterator

_PYTHON = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^()]{0,5000}\)|.{1,500})", re.MULTILINE)
_SCRIPT = re.compile(r"""(?:from|import|require)[ (]{0,3}["']([^"'\s]{1,200})["']""")
_GO = re.compile(r"^import +(\([^()]{0,10000}\)|.{1,500})", re.MULTILINE)
_RUST = re.compile(
    r"^[ \t]*(?:pub(?:\(\w+\))? +)?(use|mod) +([\w:]+)(\{[^;]{0,2000})?[^;\n]{0,80};", re.MULTILINE
)
_JAVA = re.compile(r"^import +(?:static +)?([\w.]+)", re.MULTILINE)
_FIRST_WORDS = re.compile(r"(?:^|[,({])\s*([\w.]+)")
_MODULE = re.compile(r"(/(__init__|index|mod))?(\.d)?\.(pyi?|[cm]?[jt]sx?|rs|java|vue|svelte|json)$")


def answers_to(path: str) -> set[str]:
    """A key with a leading slash is a whole path; any other is the end of one."""
    if path.endswith(".go"):
        return {f"go:{posixpath.dirname(path)}"} if not path.endswith("_test.go") else set()
    if (module := _MODULE.sub("", path)) == path:
        return set()
    names = module.split("/")
    # A lone name far down, such as `json`, is more often another package's.
    starts = (n for n in range(len(names)) if n < len(names) - 1 or not n or names[n - 1] in ("src", "lib"))
    return {f"/{module}", *("/".join(names[start:]) for start in starts)}


def asks_for(path: str, content: bytes) -> set[str]:
    read = _READERS.get(posixpath.splitext(path)[1].lower())
    return set(read(path, content.decode(errors="replace"))) if read else set()


def _beside(path: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(path), relative))


def _python(path: str, text: str) -> Iterator[str]:
    for package, listed in _PYTHON.findall(text):
        home = package.lstrip(".").replace(".", "/")
        if dots := len(package) - len(package.lstrip(".")):
            home = _beside(path, "../" * (dots - 1) + home)
        if home:
            yield home
        yield from (posixpath.join(home, name.replace(".", "/")) for name in _FIRST_WORDS.findall(listed))


def _script(path: str, text: str) -> Iterator[str]:
    for name in _SCRIPT.findall(text):
        if name.startswith("."):
            target = _MODULE.sub("", _beside(path, name)).removesuffix("/index")
            yield target
            yield posixpath.join(target, "index")
        elif "/" in name:
            yield re.sub(r"^[@~#]/", "", _MODULE.sub("", name))


def _go(path: str, text: str) -> Iterator[str]:
    for listed in _GO.findall(text):
        for names in (name.split("/") for name in re.findall(r'"([^"\s]+)"', listed)):
            yield from (f"go:{'/'.join(names[start:])}" for start in range(1, len(names)))


def _rust(path: str, text: str) -> Iterator[str]:
    own = "/" + re.sub(r"(^|/)(lib|main|mod)\.rs$|\.rs$", "", path)
    crate = f"/{path}".rpartition("/src/")[0] + "/src"
    for keyword, stem, listed in _RUST.findall(text):
        names = [name for name in stem.split("::") if name]
        if keyword == "mod":
            names.insert(0, "self")
        if names and names[0] in ("crate", "self", "super"):
            place = crate if names[0] == "crate" else own
            for name in names:
                if name not in ("crate", "self"):
                    place = posixpath.normpath(posixpath.join(place, ".." if name == "super" else name))
                    yield place
            yield from (posixpath.join(place, name) for name in _FIRST_WORDS.findall(listed))


def _java(path: str, text: str) -> Iterator[str]:
    for name in _JAVA.findall(text):
        yield from (each.replace(".", "/") for each in (name, name.rpartition(".")[0]))
    yield from (_beside(path, name) for name in set(re.findall(r"\b[A-Z][a-z]\w*", text)))  # its own package


_READERS: dict[str, Callable[[str, str], Iterator[str]]] = {
    **dict.fromkeys([".py", ".pyi"], _python),
    **dict.fromkeys(
        [".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"], _script
    ),
    ".go": _go,
    ".rs": _rust,
    ".java": _java,
}
