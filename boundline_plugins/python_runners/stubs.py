"""Old source with empty stand-ins for new names. An import error shows nothing about a new test."""

import ast

_STUB = "\ndef {name}(*args, **kwargs):\n    return object()\n"


def with_stubs(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    if not path.endswith(".py") or new is None:
        return old
    try:
        added = _names(new) - _names(old or b"")
    except (SyntaxError, ValueError):
        return old
    stubs = "".join(_STUB.format(name=name) for name in sorted(added) if not name.startswith("__"))
    return (old or b"") + stubs.encode()


def _names(source: bytes) -> set[str]:
    """What a module binds at its top level."""
    names = set()
    for node in ast.parse(source).body:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.ImportFrom(module=module) if module != "__future__":
                names |= {alias.asname or alias.name for alias in node.names if alias.name != "*"}
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                names.add(name)
    return names
