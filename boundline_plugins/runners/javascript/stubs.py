"""Old source with empty stand-ins for new exports. An import error shows nothing about a new test.

Exports are found by how they are usually written. One that is missed leaves the change `checked`.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from boundline_plugins._shared.runners.stand_ins.versions import Versions, field
from boundline_plugins._shared.source.syntax import Syntax
from boundline_plugins.runners.javascript.members import new_members

if TYPE_CHECKING:
    from tree_sitter import Node

_SOURCE = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")
_TYPESCRIPT = re.compile(r"\.[cm]?tsx?$")
_NAME = re.compile(r"[A-Za-z_$][\w$]*")
_TYPES_ONLY = {"interface_declaration", "type_alias_declaration", "ambient_declaration", "internal_module"}
_STAND_IN = "function () { return {}; }"


class _Exports(NamedTuple):
    names: set[str]
    forwarded: set[str]  # the relative modules of `export * from`
    commonjs_names: set[str]
    replaces_commonjs: bool  # it assigns to `module.exports`


def with_stubs(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    if not _SOURCE.search(path) or new is None:
        return old
    versions, is_typed = Versions(path, old, new), bool(_TYPESCRIPT.search(path))
    before, after = _exports(versions.old), _exports(versions.new)
    lines = list(_new_types(versions)) if is_typed else []
    any_type = ": any" if is_typed else ""
    for name in sorted(after.names - before.names):
        lines.append(
            f"const boundline_{name}{any_type} = {_STAND_IN};\nexport {{ boundline_{name} as {name} }};"
        )
    for module in sorted(after.forwarded - before.forwarded):
        lines.append(f'export * from "{module}";')
    if not old and after.replaces_commonjs:
        lines.append(f"module.exports = {_STAND_IN};")
    for name in sorted(after.commonjs_names - before.commonjs_names):
        lines.append(f"module.exports.{name} = module.exports.{name} ?? {_STAND_IN};")
    edited = versions.edited(new_members(versions, is_typed=is_typed))
    return edited + "".join(f"\n;\n{line}\n" for line in lines).encode()


def _new_types(versions: Versions) -> Iterator[str]:
    """Yield a stand-in for each new type that is exported, as a test may be checked against it."""
    old, new = versions.old, versions.new
    known = {old.text(each) for each in old.find("type_identifier", "identifier")}
    for node in new.find("interface_declaration", "type_alias_declaration", "class_declaration"):
        name, parent = field(new, node, "name"), new.parent(node)
        if name not in known and parent and parent.type == "export_statement":
            count = len(new.children(node.child_by_field_name("type_parameters")))
            parameters = f"<{', '.join(f'_{n} = any' for n in range(count))}>" if count else ""
            if node.type == "class_declaration":
                yield f"type boundline_{name}{parameters} = any;"
            else:
                yield f"export type {name}{parameters} = any;"


def _exports(syntax: Syntax) -> _Exports:
    names, forwarded, commonjs_names = set[str](), set[str](), set[str]()
    for export in syntax.find("export_statement"):
        if _is_outermost(syntax, export):
            names.update(_exported_names(syntax, export))
            module = syntax.string(export.child_by_field_name("source")) or ""
            if module.startswith(".") and any(child.type == "*" for child in export.children):
                forwarded.add(module)
    replaces = False
    for assignment in syntax.find("assignment_expression"):
        statement = syntax.parent(assignment)
        if statement and statement.type == "expression_statement" and _is_outermost(syntax, statement):
            target, value = map(assignment.child_by_field_name, ("left", "right"))
            owner, name = syntax.member(target)
            if syntax.compact(owner) in ("exports", "module.exports"):
                commonjs_names.add(name)
            elif syntax.compact(target) == "module.exports":
                replaces = True
                commonjs_names.update(_keys(syntax, value))
    return _Exports(_plain(names), forwarded, _plain(commonjs_names), replaces)


def _is_outermost(syntax: Syntax, statement: "Node") -> bool:
    parent = syntax.parent(statement)
    return parent is not None and parent.type in ("program", "ERROR")


def _plain(names: set[str]) -> set[str]:
    return set(filter(_NAME.fullmatch, names))


def _exported_names(syntax: Syntax, export: "Node") -> Iterator[str]:
    """Yield the names of the values that an `export` statement gives. Types need no stand-in."""
    declaration = export.child_by_field_name("declaration")
    if any(child.type == "default" for child in export.children):
        yield "default"
    elif declaration and declaration.type not in _TYPES_ONLY:
        declarators = [each for each in syntax.children(declaration) if each.type == "variable_declarator"]
        for declared in declarators or [declaration]:
            yield syntax.text(declared.child_by_field_name("name"))
    elif not syntax.compact(export).startswith("exporttype"):
        for clause in syntax.children(export):
            if clause.type in ("export_clause", "namespace_export"):
                for words in (syntax.text(each).split() for each in syntax.children(clause)):
                    if words and words[0] != "type":
                        yield words[-1]


def _keys(syntax: Syntax, value: "Node | None") -> Iterator[str]:
    """Yield the keys of an object literal."""
    if value and value.type == "object":
        for entry in syntax.children(value):
            yield syntax.text(entry.child_by_field_name("key") or entry.child_by_field_name("name") or entry)
