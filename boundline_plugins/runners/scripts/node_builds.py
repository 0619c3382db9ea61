"""Whether a JavaScript library must be built before its tests, which would otherwise import a stale build."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from boundline_plugins._shared.environments.documents import value_at
from boundline_plugins._shared.runners.declared.scripts import is_no_check, named_script
from boundline_plugins._shared.source.files import Source

_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_TEST = re.compile(r"(^|[/._-])(tests?|specs?|__tests__|e2e|jest|vitest)[/._-]")
_MAY_GENERATE_SOURCE = re.compile(
    r"(?m)(^|[;&|])\s*((node|tsx|ts-node|bun|make|sh|bash)\s|\./)|gen\b|generate|wasm|gyp|napi"
)


def needs_build(root: Path, package: Any) -> bool:
    """Return False only if its tests plainly run on its source, which the build only compiles."""
    scripts = value_at(package, "scripts")
    is_library = value_at(package, "main") or value_at(package, "exports")
    if not (is_library and value_at(scripts, "build")) or is_no_check(named_script(scripts, "build")):
        return False
    steps = [str(command) for name, command in scripts.items() if "build" in name]
    entries = json.dumps([value_at(package, key) for key in ("main", "module", "exports", "bin")])
    outputs = {"dist", "build", "out", *re.findall(r'"(?:\./)?([\w-]+)/', entries)} - {"src"}
    output = rf"(?<![\w-])({'|'.join(outputs)})/"
    others = "\n".join(str(command) for name, command in scripts.items() if "test" in name)
    if _MAY_GENERATE_SOURCE.search("\n".join(steps)) or re.search(output, others + str(package.get("jest"))):
        return True

    name = re.escape(str(value_at(package, "name")))
    itself = rf"""{name}["'/]|\.[./]*["']|[./]+({"|".join(outputs)})["'/]|#"""
    imports_itself = re.compile(rf"""\b(from|import|require)\s*\(?\s*["']({itself})""")
    has_tests = False
    for path in _scripts_in(root, outputs):
        text, is_test = Source.on_disk(root, path).text, bool(_TEST.search(path))
        has_tests |= is_test
        if is_test and (re.search(output, text) or "child_process" in text or imports_itself.search(text)):
            return True
    return not has_tests


def _scripts_in(root: Path, outputs: set[str]) -> Iterator[str]:
    for place, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name[0] != "." and name not in {"node_modules", *outputs}]
        yield from (str(Path(place, name).relative_to(root)) for name in names if _SCRIPT.search(name))
