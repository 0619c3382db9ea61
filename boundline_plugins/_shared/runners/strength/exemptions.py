"""The code that no test need run, and the code that a test on this machine may be unable to."""

import re
from typing import TYPE_CHECKING

from boundline_plugins._shared.source.files import Source
from boundline_plugins._shared.source.syntax import Syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_LOGGER = r"(\w+\.)*#?(\w*[lL]ogger|_?log|console|slog|klog|glog|logrus|zap)(\(\))?\??\."
#: Each is matched against the beginning of a statement, without its white space.
_LOGS_OR_FAILS = {
    "js": re.compile(
        rf"{_LOGGER}|(debug|log|warn)\(|process\.(emitWarning|stderr\.write)\("
        r"|(return)?((Promise\.)?reject\(|(cb|callback|done|next)\((e|err|error|new\w*Error\(.*)\))"
    ),
    "go": re.compile(
        rf"{_LOGGER}|panic\(|(_,_=)?fmt\.Fprint\w*\((os\.Stderr|.*,err\)$)"
        r"|err:?=(&\w*Error\{|errors\.|fmt\.Errorf\()"
    ),
    "rust": re.compile(
        r"(return)?Err\(|(\w+::)*\w*Error(::|\{|\()|(\w+::)*(panic|unreachable|unimplemented|todo|bail|(debug_)?assert\w*"
        r"|trace|debug|info|warn|error|log|eprint(ln)?)!"
    ),
}
_GO_ERROR = re.compile(r"&?(\w+\.)?(err|Err[A-Z]\w*|err[A-Z]\w*|\w*Err(or)?f?)\b|errors\.")
_GO_ERROR_CHECK = re.compile(r"\w*[eE]rr!=nil")
_GENERATED = re.compile(r"^\W*(Code generated .* DO NOT EDIT|@generated\b)", re.MULTILINE)
_SHOWCASE = re.compile(r"\.(bench|benchmark|stories|story)\.\w+$")
_PLATFORM = re.compile(
    r"\b(process\.(platform|arch|versions?)|os\.(platform|type)\(|runtime\.GO(OS|ARCH)|cfg!|consts::(OS|ARCH)"
    r"|is_?[wW]in(dows|32)?\b|IS_WINDOWS|typeof\s+(window|document|Deno|Bun|self|define|process)\b"
    r"|is_\w+_feature_detected!)"
)


def is_exempt_file(source: Source) -> bool:
    """Return whether a file is generated, or is a benchmark or a story that lies among the source."""
    return bool(_SHOWCASE.search(source.path) or _GENERATED.search(source.text[:2000]))


def asks_for_platform(condition: str) -> bool:
    return bool(_PLATFORM.search(condition))


def is_exempt(statement: "Node", syntax: Syntax) -> bool:
    """Return whether a statement only logs, raises an error or passes one on."""
    if statement.type == "throw_statement":
        return True
    if syntax.language == "go" and statement.type == "return_statement":
        return _returns_error(statement, syntax)
    return bool(_LOGS_OR_FAILS[syntax.language or ""].match(syntax.compact(statement)))


def _returns_error(statement: "Node", syntax: Syntax) -> bool:
    for values in syntax.children(statement):
        return bool(_GO_ERROR.match(syntax.compact(syntax.children(values)[-1])))
    owner = syntax.parent(statement)
    while owner and owner.type in ("statement_list", "block"):
        owner = syntax.parent(owner)
    return bool(owner and _GO_ERROR_CHECK.fullmatch(syntax.compact(owner.child_by_field_name("condition"))))
