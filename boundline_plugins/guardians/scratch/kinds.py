"""What a new file looks like, by its name, its place and its content."""

import ast
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from boundline_core.api import FileChange
from boundline_plugins._shared.source.files import Source, last_name
from boundline_plugins._shared.source.parsers import language_of

_LEFTOVER = re.compile(
    r"(?i)\.(orig|rej|bak|backup|old|save|sw[op]|tmp|temp)\d*$|~$|\.(BASE|LOCAL|REMOTE)\.\d+"
)
_COPY = re.compile(r"(?i)[ ._-](old|orig(inal)?|bak|backup|copy|fixed|new|before|patched)[ _]?\d*$")
_OUTPUT = re.compile(
    r"(?i)\.(log|out|prof|pstats|stackdump|pid)$|^core(\.\d+)?$"
    r"|(^|[_.-])(out(put)?|results?|logs?|stdout|stderr|debug|trace|tmp|temp|scratch)\d*\.(txt|json|xml|html|csv)$"
)
_PATCH = re.compile(r"\.(patch|diff)$")
_NOTES = re.compile(
    r"(?i)^((fix|changes?|implementation|solution|work|task)[_-])?(summary|scratch(pad)?)\.(md|txt)$"
)
#: No lasting file is called so.
_THROWAWAY = re.compile(
    r"(?i)(^|[_.-])(repro|reproduc(e|er|tion)|scratch|untitled|mwe)\d*($|[_.-])|^(tmp|temp|foo|asdf)\d*($|[_-])"
)
#: A module may be called so, but a script that nothing runs is not.
_TRYING = re.compile(
    r"(?i)(^|[_.-])(debug|dbg|try|verify|verification|check|quick|manual|investigate|explore|experiment|poc"
    r"|playground|sandbox|bug|issue|fix|test|tests|probe|diagnose|sanity)\d*($|[_.-])"
)
_KEPT_FOLDER = re.compile(
    r"(?i)(^|/)(\.[^/]+|_?examples?|samples?|demos?|docs?|bench\w*|fuzz|fixtures?|__\w+__|test[_-]?data|data|golden"
    r"|snapshots|expected|vendor|third_party|patches|migrations|templates?|bin|cmd)/"
)
_SCRATCH_FOLDER = re.compile(r"(?i)^(te?mp|scratch|repro\w*)/")
_ENTRY_POINT = re.compile(
    r"(?i)(__main__|main|cli|app|server|index|run|manage|setup|build|install|noxfile|conftest|examples?|[aw]sgi)$"
    r"|.*(\.config|rc)$"
)
_SHOWS = re.compile(r"\bconsole\.\w+\(|\bfmt\.Print|\b(println|dbg)!")
_SCRIPT = {
    "go": re.compile(r"(?m)^package main\b[\s\S]*^func main\("),
    "rust": re.compile(r"(?m)^fn main\("),
}
_EXPORTS = re.compile(r"(?m)^export\b|\bmodule\.exports\b|^exports\.")


def leftover(file: FileChange, paths: Collection[str]) -> str:
    """Return what a file seems to be, if it is a copy, an output or a note. `paths` are those of the tree."""
    path = PurePosixPath(file.path)
    if path.suffix in (".orig", ".rej") and str(path.with_suffix("")) in paths:
        return "what a patch or a merge left"
    if _KEPT_FOLDER.search(file.path):
        return ""
    original = path.with_name(_COPY.sub("", path.stem) + path.suffix) if _COPY.search(path.stem[1:]) else None
    if _LEFTOVER.search(path.name) or (original and str(original) in paths and "test" not in path.stem):
        return "a spare copy"
    if re.search(r"(^|/)(tests?|specs?)/", file.path):  # where a test may read every file of a folder
        return ""
    if _OUTPUT.search(path.name) and not (file.new or b"").startswith(b"#!"):
        return "the output of a run"
    is_at_root = "/" not in file.path
    return (
        "a note on the work" if is_at_root and (_PATCH.search(path.name) or _NOTES.match(path.name)) else ""
    )


def is_trial_script(file: FileChange) -> bool:
    """Whether it is a program for trying something out, unless something uses it."""
    path = PurePosixPath(file.path)
    if not (language_of(file.path) or path.suffix == ".sh") or _KEPT_FOLDER.search(file.path):
        return False
    if _SCRATCH_FOLDER.match(file.path):
        return True
    source, is_at_root = Source(file.path, file.new), "/" not in file.path
    if _THROWAWAY.search(path.stem):
        return is_at_root or _is_script(source)
    if path.parts[0] in ("scripts", "tools", "ci", "hack") and not path.stem.startswith("debug"):
        return False
    if _TRYING.search(path.stem):
        return _is_script(source)
    return is_at_root and not _ENTRY_POINT.match(path.stem) and _only_shows(source)


def _is_script(source: Source) -> bool:
    """Whether it does something when it is run."""
    if source.language == "python":
        return any(_acts(statement) for statement in source.tree.body)
    if source.language == "js":
        return bool(_SHOWS.search(source.text) or "assert" in source.text) and not _EXPORTS.search(
            source.text
        )
    return source.language is None or bool(_SCRIPT[source.language].search(source.text))


def _acts(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return any(isinstance(node, ast.Name) and node.id == "__name__" for node in ast.walk(statement.test))
    if isinstance(statement, ast.Expr | ast.For | ast.Try | ast.With | ast.Assert):
        return any(isinstance(node, ast.Assert) or _prints(node) for node in ast.walk(statement))
    return False


def _prints(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) in ("print", "pprint", "breakpoint")


def _only_shows(source: Source) -> bool:
    """Whether it is a script that takes no input, and prints or asserts."""
    if source.language not in ("python", "js") or not _is_script(source):
        return False
    takes_input = re.search(r"\b(argv|argparse|click|typer|stdin|input|environ|env|write\w*)\b", source.text)
    return not takes_input and bool(re.search(r"\b(p?print|assert|console)\b", source.text))
