"""Old source with stand-ins for new names and parameters. A test that does not compile shows nothing.

A new function returns zero values and never panics, so only a test that looks at its results can fail.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from boundline_plugins._shared.runners.stand_ins.crashes import mark
from boundline_plugins._shared.runners.stand_ins.versions import (
    Edit,
    Versions,
    between,
    field,
    owner_of,
    whole,
)
from boundline_plugins._shared.source.syntax import Syntax
from boundline_plugins.runners.go.parameters import new_parameters

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("function_declaration", "method_declaration")
_SPECS = ("type_spec", "type_alias", "const_spec", "var_spec")
_CONSTRAINT = re.compile(rb"^//(go:build| \+build) .*\n", re.MULTILINE)


def with_stubs(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    if not path.endswith(".go") or new is None:
        return old
    versions = Versions(path, old or _empty(path, new), new)
    clauses = versions.old.find("package_clause")
    if not clauses or versions.new.root.has_error:
        return old
    added = list(_new_declarations(versions))
    edits = [*_new_members(versions), *new_parameters(versions)]
    if not (added or edits):
        return old
    names = {name for declared, _ in added for name in declared}
    edits.append(
        Edit.insert(len(versions.old.content), mark(names) + "".join(f"{text}\n" for _, text in added))
    )
    imports = "".join(f"; import {spec}" for spec in _new_imports(versions, edits))
    return versions.edited([Edit.insert(clauses[0].end_byte, imports), *edits])


def _empty(path: str, new: bytes) -> bytes:
    """Return a file of the same package and platforms, with nothing in it."""
    for clause in Syntax(path, new).find("package_clause"):
        constraints = [match[0] for match in _CONSTRAINT.finditer(new, 0, clause.start_byte)]
        return b"".join([*constraints, b"\n", new[clause.start_byte : clause.end_byte], b"\n"])
    return b""


def _specs(syntax: Syntax, declaration: Node) -> list[Node]:
    children = syntax.children(declaration)
    if children and children[0].type == "var_spec_list":
        children = syntax.children(children[0])
    return [child for child in children if child.type in _SPECS]


def _names(syntax: Syntax, node: Node) -> list[str]:
    return [syntax.text(name) for name in node.children_by_field_name("name") if name.is_named]


def _declared(syntax: Syntax) -> Iterator[tuple[str, str]]:
    """Yield each name at the top of a file, after that of its receiver."""
    for declaration in syntax.children(syntax.root):
        if declaration.type in _FUNCTIONS:
            yield owner_of(syntax, declaration), field(syntax, declaration, "name")
        for spec in _specs(syntax, declaration):
            yield from (("", name) for name in _names(syntax, spec))


def _new_declarations(versions: Versions) -> Iterator[tuple[list[str], str]]:
    """Yield the text of each, with the names by which a test would use what is only a stand-in."""
    new, known = versions.new, {*_declared(versions.old), ("", "_"), ("", "init")}
    for declaration in new.children(new.root):
        specs = _specs(new, declaration)
        fresh = [spec for spec in specs if any(("", name) not in known for name in _names(new, spec))]
        if declaration.type in _FUNCTIONS:
            name = field(new, declaration, "name")
            if (owner_of(new, declaration), name) not in known:
                yield [name], _function(versions, declaration)
        elif fresh and declaration.type == "const_declaration":
            yield [], _constants(new, specs, known)
        else:
            keyword = declaration.type.removesuffix("_declaration")
            yield from (([], f"{keyword} {whole(new, spec)}") for spec in fresh)


def _constants(syntax: Syntax, specs: list[Node], known: set[tuple[str, str]]) -> str:
    """Return a whole group, for the sake of `iota`, with blanks for its old names."""
    lines = []
    for spec in specs:
        names = ["_" if ("", name) in known else name for name in _names(syntax, spec)]
        rest = between(syntax, spec.children_by_field_name("name")[-1].end_byte, spec.end_byte)
        lines.append(", ".join(names) + rest)
    return "\n".join(["const (", *lines, ")"])


def _function(versions: Versions, node: Node) -> str:
    syntax, body, result = versions.new, node.child_by_field_name("body"), node.child_by_field_name("result")
    if body is None or versions.is_renamed(body):
        return whole(syntax, node)
    types = [whole(syntax, result)] if result else []
    if result and result.type == "parameter_list":
        types = []
        for each in syntax.children(result):
            types += [field(syntax, each, "type")] * max(1, len(_names(syntax, each)))
    # Named results are zero without their types being named again, where a parameter may hide a package.
    results = ", ".join(f"boundline{number} {kind}" for number, kind in enumerate(types))
    lines = []
    for number, kind in enumerate(types):
        if kind.startswith(("*", "map[")):
            lines.append(f"boundline{number} = " + (f"new({kind[1:]})" if kind[0] == "*" else f"{kind}{{}}"))
    head = between(syntax, node.start_byte, (result or body).start_byte)
    return f"{head} {f'({results})' if results else ''} {{ {'; '.join([*lines, 'return'])} }}"


def _new_members(versions: Versions) -> Iterator[Edit]:
    """Add the new fields of old structs, and the new methods of old interfaces."""
    old, new = versions.old, versions.new
    bodies = dict(_type_bodies(old))
    for key, body in _type_bodies(new):
        if key in bodies:
            known = {name for member in old.children(bodies[key]) for name in _names(old, member)}
            members = [each for each in new.children(body) if known.isdisjoint(_names(new, each))]
            for member in members:
                if _names(new, member):  # one that is embedded would bring behaviour with it
                    yield Edit.insert(bodies[key].end_byte - 1, f"\n{whole(new, member)}\n")


def _type_bodies(syntax: Syntax) -> Iterator[tuple[tuple[str, str], Node]]:
    for declaration in syntax.children(syntax.root):
        for spec in _specs(syntax, declaration):
            kind = spec.child_by_field_name("type")
            if spec.type == "type_spec" and kind and kind.type in ("struct_type", "interface_type"):
                body = syntax.children(kind)[0] if kind.type == "struct_type" else kind
                yield (field(syntax, spec, "name"), kind.type), body


def _new_imports(versions: Versions, edits: list[Edit]) -> Iterator[str]:
    """Yield those that the edits use, as Go refuses any other."""
    text = re.sub(r'"(\\.|[^"\\\n])*"|`[^`]*`', "", " ".join(edit.text for edit in edits))
    used = set(re.findall(r"(?<![\w])(?<!\w\.)(\w+)\.\w", text))
    known = {_package_name(versions.old, spec) for spec in versions.old.find("import_spec")}
    for spec in versions.new.find("import_spec"):
        if _package_name(versions.new, spec) in used - known:
            yield whole(versions.new, spec)


def _package_name(syntax: Syntax, spec: Node) -> str:
    path = re.sub(r"[/.]v\d+$", "", field(syntax, spec, "path").strip('"`'))
    return field(syntax, spec, "name") or re.sub(r"^go-|[.-]go$", "", path.rpartition("/")[2])
