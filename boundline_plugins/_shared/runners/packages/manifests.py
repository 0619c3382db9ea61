"""What the manifests in one folder say of their package. One that is malformed says what it can."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import tomli

from boundline_plugins._shared.environments.documents import parse_yaml, table_at, value_at
from boundline_plugins._shared.runners.packages.languages import GO, JAVASCRIPT, PYTHON, RUST, Language
from boundline_plugins._shared.runners.packages.paths import Read

_NODE_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_NODE_MARKS = ("name", "scripts", "workspaces", *_NODE_TABLES)
_NODE_PATH = re.compile(r"(?:file:|link:|portal:|workspace:(?=\.)|(?=\.\.?/))(.+)")
_NODE_ALIAS = re.compile(r"workspace:(@?[^@]+)@.*")
_CARGO_TABLE = re.compile(r"((dev|build)[-_])?dependencies")
_GO_DIRECTIVE = re.compile(r"^[ \t]*(module|require|replace|use)\b[ \t]*(?:\(([^)]*)\)|(.*))", re.MULTILINE)
_PYTHON_MARK = re.compile(
    r"setuptools|distutils|^\s*setup\(|^\[(project|metadata|build-system"
    r"|dependency-groups|tool[.:](poetry|uv|pytest))",
    re.MULTILINE,
)
_PYTHON_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")
_REQUIREMENT = re.compile(
    r"""(?:^[ \t]*|["'])([A-Za-z0-9][\w.-]*)(?= *(?:[\[(<>=!~;@"'#]|$))""", re.MULTILINE
)
_REQUIRED_PATH = re.compile(
    r"""(?:^|[ \t=]|file:(?://)?(?:\$?\{[^}]*\}/)?)(\.\.?/[^\s\[#"']+)""", re.MULTILINE
)
_INCLUDED_LIST = re.compile(r"(?:(?<![\w-])-r|--requirement|\bfile:)[ \t=]*([\w./-]+\.(?:txt|in|pip))\b")
_METADATA = ("version", "description", "author", "authors", "keywords", "license", "homepage", "repository")
_METADATA_TABLES = ((), ("project",), ("package",), ("tool", "poetry"), ("workspace", "package"))
_OWN_VERSION = re.compile(r"""^[ \t]*(\w+\.)?version[ \t]*[=:][ \t]*["']?\d[\w.+-]*""", re.MULTILINE)


@attrs.define
class Manifest:
    """Its paths and patterns are relative to its own folder."""

    name: str = ""
    needs_names: set[str] = attrs.Factory(set)
    needs_paths: set[str] = attrs.Factory(set)
    members: list[str] | None = None  # of a workspace: patterns, and those that begin with ! take away
    default_members: list[str] = attrs.Factory(list)
    member_paths: dict[str, str] = attrs.Factory(dict)  # by name, what a workspace offers its members
    scripts: dict[str, str] = attrs.Factory(dict)
    entries: list[str] = attrs.Factory(list)  # the files that others import
    is_unreadable: bool = False  # so it may depend on anything
    is_empty: bool = False  # it declares no package: it only holds settings, or is a module of that name


def read_manifest(language: Language, folder: str, read: Read, lists: Iterable[str] = ()) -> Manifest:
    """Read a folder's manifests. `lists` are its files of Python requirements, relative to it."""

    def read_here(name: str) -> str:
        return read(posixpath.normpath(folder + name))

    manifest = Manifest()
    if language is PYTHON:
        _add_lists(manifest, [*lists, "setup.cfg"], read_here)
    if reader := _READERS.get(language):
        try:
            reader(manifest, read_here)
        except (ValueError, TypeError, AttributeError, RecursionError):
            manifest.is_unreadable, manifest.is_empty = True, False
    return manifest


def differ_in_metadata_only(path: str, old: bytes, new: bytes) -> bool:
    """Return whether two versions of a manifest agree but for the package's version, or its description."""
    try:
        return _without_metadata(path, old) == _without_metadata(path, new)
    except (ValueError, RecursionError):
        return False


def _without_metadata(path: str, content: bytes) -> object:
    text = content.decode("utf-8-sig")
    if not path.endswith((".json", ".toml")):
        return _OWN_VERSION.sub("", text, count=1)
    document = json.loads(text) if path.endswith(".json") else tomli.loads(text)
    for keys in _METADATA_TABLES:
        for name in _METADATA:
            table_at(document, *keys).pop(name, None)
    return document


def _node(manifest: Manifest, read: Read) -> None:
    if text := read("pnpm-workspace.yaml"):
        manifest.members = _strings(value_at(parse_yaml(text), "packages")) or None
    package = json.loads(read("package.json"))
    manifest.is_empty = not manifest.members and package.keys().isdisjoint(_NODE_MARKS)
    manifest.name = str(package.get("name") or "")
    if not manifest.members and (workspaces := package.get("workspaces")):
        manifest.members = _strings(value_at(workspaces, "packages") or workspaces)
    manifest.scripts = {name: str(text) for name, text in table_at(package, "scripts").items()}
    manifest.entries = _strings([package.get(key) for key in ("main", "module", "exports", "bin")])
    for table in _NODE_TABLES:
        for name, wanted in table_at(package, table).items():
            if path := _NODE_PATH.fullmatch(str(wanted)):
                manifest.needs_paths.add(path[1])
            else:
                alias = _NODE_ALIAS.fullmatch(str(wanted))
                manifest.needs_names.add(alias[1] if alias else name)


def _cargo(manifest: Manifest, read: Read) -> None:
    document = tomli.loads(read("Cargo.toml"))
    manifest.name = str(value_at(document, "package", "name") or "")
    if "workspace" in document:
        workspace = table_at(document, "workspace")
        excluded = [f"!{path}/**" for path in _strings(workspace.get("exclude"))]
        manifest.members = _strings(workspace.get("members")) + excluded
        manifest.default_members = _strings(workspace.get("default-members"))
        for table in (table_at(workspace, "dependencies"), *table_at(document, "patch").values()):
            manifest.member_paths |= _paths_in(table)
    for section in (document, *table_at(document, "target").values()):
        for key in filter(_CARGO_TABLE.fullmatch, section):
            paths = _paths_in(section[key])
            manifest.needs_paths.update(paths.values())
            manifest.needs_names.update(section[key].keys() - paths.keys())


def _go(manifest: Manifest, read: Read) -> None:
    for directive, words in _go_directives(read("go.mod")):
        if directive == "module":
            manifest.name = words[0]
        elif directive == "require":
            manifest.needs_names.add(words[0])
        elif directive == "replace" and words[-1].startswith("."):
            manifest.needs_paths.add(words[-1])
    for directive, words in _go_directives(read("go.work")):
        if directive == "use":
            manifest.members = [*(manifest.members or ()), " ".join(words)]
        elif directive == "replace" and words[-1].startswith("."):
            manifest.member_paths[words[0]] = words[-1]


def _go_directives(text: str) -> Iterator[tuple[str, list[str]]]:
    for directive, block, single in _GO_DIRECTIVE.findall(re.sub(r'//.*|["`]', "", text)):
        for line in (block or single).splitlines():
            if words := line.split():
                yield directive, words


def _python(manifest: Manifest, read: Read) -> None:
    setup = f"{read('setup.cfg')}\n{read('setup.py')}"
    named = _PYTHON_NAME.search(setup)
    manifest.name = _normalised(named[1]) if named else ""
    lists = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "Pipfile")
    listed = "\n".join(map(read, lists))
    _add_requirements(manifest, f"{setup}\n{listed}")
    text = read("pyproject.toml")
    is_project = _PYTHON_MARK.search(f"{setup}\n{text}") or "django" in read("manage.py")
    manifest.is_empty = not (is_project or listed.strip())

    document = tomli.loads(text)
    project, uv, poetry = (
        table_at(document, "project"),
        table_at(document, "tool", "uv"),
        table_at(document, "tool", "poetry"),
    )
    manifest.name = _normalised(str(project.get("name") or poetry.get("name") or manifest.name))
    requirements = [
        *(project.get("dependencies"), project.get("optional-dependencies")),
        *(document.get("dependency-groups"), uv.get("dev-dependencies")),
        value_at(document, "tool", "pdm", "dev-dependencies"),
    ]
    _add_requirements(manifest, "\n".join(_strings(requirements)))
    dynamic = table_at(document, "tool", "setuptools", "dynamic")
    _add_lists(manifest, _strings([dynamic.get("dependencies"), dynamic.get("optional-dependencies")]), read)
    manifest.needs_paths.update(_paths_in(table_at(uv, "sources")).values())
    for section in (poetry, *table_at(poetry, "group").values()):
        table = table_at(section, "dependencies") | table_at(section, "dev-dependencies")
        manifest.needs_names.update(map(_normalised, table))
        manifest.needs_paths.update(_paths_in(table).values())
    pytest = table_at(document, "tool", "pytest")
    manifest.needs_paths.update(_strings(pytest.get("ini_options", pytest).get("pythonpath")))
    if workspace := table_at(uv, "workspace"):
        excluded = [f"!{pattern}" for pattern in _strings(workspace.get("exclude"))]
        manifest.members = _strings(workspace.get("members")) + excluded


def _add_lists(manifest: Manifest, names: Iterable[str], read: Read) -> None:
    """Add the requirements in these files, and in those that they include."""
    files = list(names)
    for name in files:
        text = read(name)
        _add_requirements(manifest, _INCLUDED_LIST.sub("", text))
        for included in _INCLUDED_LIST.findall(text):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), included))
            if path not in files:
                files.append(path)


def _add_requirements(manifest: Manifest, text: str) -> None:
    """Any word that could be a requirement will do, as only the names of the repository's packages count."""
    manifest.needs_names.update(map(_normalised, _REQUIREMENT.findall(text)))
    manifest.needs_paths.update(_REQUIRED_PATH.findall(text))


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _paths_in(dependencies: Mapping[str, Any]) -> dict[str, str]:
    """Map each dependency that is given as a path, perhaps as one of several choices, to that path."""
    paths = {}
    for name, entry in dependencies.items():
        for choice in entry if isinstance(entry, list) else [entry]:
            if path := value_at(choice, "path"):
                paths[name] = str(path)
    return paths


def _strings(value: Any) -> list[str]:
    """Return the strings in a value, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


_READERS = {JAVASCRIPT: _node, RUST: _cargo, GO: _go, PYTHON: _python}
