"""The page on `boundline_core.api`, from the source of each name that it exports."""

import ast
import functools
import importlib
import inspect
import itertools
import re

from boundline_core import api, testing

INTRODUCTION = """\
Plugins and programs import these names from `boundline_core.api`. [Writing plugins](plugins.md) shows them at
work, and [Hooks](hooks.md) says when a plugin's functions are called. Records are frozen, and most take only
keywords. In a class, a name without `()` is an attribute."""
#: Each section's title, and how the names of its modules begin. A name goes in the first that fits.
SECTIONS = {
    "Changes and findings": ("records.changes", "records.findings", "records.issues", "records.sarif"),
    "Services and effects": ("runtime.", "records.results", "records.protocols", "records.copies"),
    "What hooks return": ("hookspecs", "records.capabilities", "records.commands", "records.policies"),
    "Plans, workers and models": ("workflow.", "records.tasks", "records.models", "records.races"),
    "Workspaces and settings": ("workspace", "sessions.", "configuration.", "records.s"),
    "Errors": ("errors",),
    "The command line": ("cli.",),
    "Events": ("journal.",),
    "Files, git and the system": ("",),
}


def page(notice):
    names = {title: [] for title in SECTIONS}
    for name in sorted(api.__all__, key=str.lower):
        module = api._modules()[name].removeprefix("boundline_core.")
        names[next(title for title, starts in SECTIONS.items() if module.startswith(starts))].append(name)

    links = ", ".join(f"[{title}](#{_anchor(title)})" for title in (*SECTIONS, "The test kit"))
    parts = ["# The Python API", notice, INTRODUCTION, f"{links}."]
    for title, members in names.items():
        parts += [f"## {title}", *_section({name: api._modules()[name] for name in members})]
    parts += ["## The test kit", f"From `boundline_core.testing`. {testing.__doc__}"]
    parts += _section(dict.fromkeys(("project", "Project", "Result"), testing.__name__))
    return "\n\n".join(parts) + "\n"


def _section(modules):
    """Functions and values come first, as a list; then each class; then the core's events, as a table."""
    items, classes, events = [], [], []
    for name, module in modules.items():
        source = _source(module)
        node, thing = source.definition(name), getattr(importlib.import_module(module), name)
        description = source.description(node)
        assert description, f"{module}.{name} needs a docstring, or a `#:` comment above it."
        if not isinstance(node, ast.ClassDef):
            head = _signature(node) if isinstance(node, ast.FunctionDef) else name
            items.append(f"- `{head}`: {_one_line(description)}")
        elif issubclass(thing, api.Event) and not module.endswith(".base"):
            events.append(_event_row(node, thing, description))
        else:
            classes += [f"### `{name}`", *_paragraphs(description), *_members(node, source)]
    header = "| Class | Extends | Meaning | Its own fields |\n|---|---|---|---|"
    table = ["### The core's events", "[The schema](formats.md#events) has the fields' types."]
    table.append("\n".join([header, *events]))
    return [*(["\n".join(items)] if items else []), *classes, *(table if events else [])]


def _event_row(node, event, description):
    bases = ", ".join(f"`{base.__name__}`" for base in event.__bases__)
    fields = ", ".join(f"`{name}`" for name in inspect.get_annotations(event))
    return f"| `{node.name}` | {bases} | {_one_line(description)} | {fields} |"


def _members(node, source):
    """Return a block of a class's attributes, and a list of its methods."""
    bases = [ast.unparse(base) for base in node.bases]
    fields = [f"(everything of {base})" for base in bases if base in api.__all__]
    fields += ["name: str", "options: type | None = None"] if "Capability" in bases else []
    methods = []
    for member in node.body:
        if isinstance(member, ast.FunctionDef):
            if member.name == "__init__":
                fields += map(source.field, filter(_sets_public_attribute, member.body))
            if not member.name.startswith("_") or member.name == "__init__":
                methods.append(_method(member, node.name))
        elif _is_field(member) or (isinstance(member, ast.Assign) and "enum" in str(bases)):
            fields.append(source.field(member))
    block = ["```text\n{}\n```".format("\n".join(fields))] if fields else []
    return [*block, *(["\n".join(methods)] if methods else [])]


def _is_field(node):
    is_annotated = isinstance(node, ast.AnnAssign)
    return is_annotated and node.target.id[0] != "_" and "ClassVar" not in ast.unparse(node.annotation)


def _sets_public_attribute(node):
    return re.match(r"self\.[a-z]\w*(:| =)", ast.unparse(node))


def _method(node, owner):
    if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
        head = f"{node.name}: {_type(node.returns)}"
    else:
        head = _signature(node).replace("__init__", owner)
    description = _one_line(ast.get_docstring(node) or "")
    return f"- `{head}`: {description}" if description else f"- `{head}`"


def _signature(node):
    parameters = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(node.args))
    result = _type(node.returns)
    return f"{node.name}({parameters})" + ("" if result == "None" else f" -> {result}")


def _type(annotation):
    is_quoted = isinstance(annotation, ast.Constant) and isinstance(annotation.value, str)
    return (annotation.value if is_quoted else ast.unparse(annotation)).replace("contextlib.", "")


def _default(value):
    """Return ` = DEFAULT` without what only attrs needs, or nothing."""
    if isinstance(value, ast.Call) and ast.unparse(value.func) == "attrs.field":
        value = next((each.value for each in value.keywords if each.arg == "default"), None)
    if isinstance(value, ast.Call) and ast.unparse(value.func) == "attrs.Factory":
        return f" = {ast.unparse(value.args[0])}()"
    return f" = {'...' if isinstance(value, ast.Lambda) else ast.unparse(value)}" if value else ""


class _Source:
    """A module's syntax, with the comments that belong to its definitions."""

    def __init__(self, module):
        text = inspect.getsource(importlib.import_module(module))
        self._lines, self._tree = text.splitlines(), ast.parse(text)

    def definition(self, name):
        for node in self._tree.body:
            is_assigned = re.match(rf"{name}\b *[:=]", self._lines[node.lineno - 1])
            if is_assigned or getattr(node, "name", None) == name:
                return node
        raise LookupError(name)

    def description(self, node):
        return ast.get_docstring(node) if hasattr(node, "name") else self._comment(node)

    def field(self, node):
        if isinstance(node, ast.Assign):
            text = ast.unparse(node.targets[0] if _sets_public_attribute(node) else node)
        else:
            text = f"{ast.unparse(node.target)}: {_type(node.annotation)}"
            text += _default(node.value) if node.simple else ""
        comment = self._comment(node)
        return text.removeprefix("self.") + (f"  # {comment}" if comment else "")

    def _comment(self, node):
        before = (line.strip() for line in reversed(self._lines[: node.lineno - 1]))
        above = [line[3:] for line in itertools.takewhile(lambda line: line.startswith("#: "), before)]
        beside = re.findall(r"  # (?!noqa|type:)(.*)", self._lines[node.end_lineno - 1])
        return " ".join([*reversed(above), *beside])


_source = functools.cache(_Source)


def _paragraphs(text):
    return [_one_line(paragraph) for paragraph in text.split("\n\n")]


def _one_line(text):
    return " ".join(text.split())


def _anchor(title):
    return title.lower().replace(",", "").replace(" ", "-")
