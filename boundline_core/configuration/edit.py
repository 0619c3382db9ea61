"""Changing one setting in a file, and keeping its comments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boundline_core.configuration import config
from boundline_core.layout import edit_command
from boundline_core.records import convert
from boundline_core.storage import write_atomically

EMPTY_FILE = f"version = {config.VERSION}\n"


def write_value(path: Path, key: str, value: Any, *, template: str = EMPTY_FILE) -> None:
    """Change or, with None, remove one setting. Its value is not checked."""
    import tomlkit

    text, newline = template, "\n"
    if path.exists():
        convert.read_table(path, next_command=edit_command(path))
        text, newline = path.read_text("utf-8-sig"), "\r\n" if b"\r\n" in path.read_bytes() else "\n"
    document = tomlkit.parse(text)
    *parents, last = key.split(".")
    table: Any = document
    for parent in parents:
        if not isinstance(table.get(parent), Mapping):
            if value is None:
                return
            table[parent] = tomlkit.table(is_super_table=parent != parents[-1])
        table = table[parent]
    if value is None:
        table.pop(last, None)
    elif key == "checks" and isinstance(value, list) and any(isinstance(each, Mapping) for each in value):
        table[last] = checks = tomlkit.array().multiline(True)  # one on each line
        for check in value:
            checks.append(_inline(check) if isinstance(check, Mapping) else check)
    else:
        table[last] = value
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), tomlkit.dumps(document).replace("\n", newline).encode())


def _inline(values: Mapping[str, Any]) -> Any:
    import tomlkit

    table = tomlkit.inline_table()
    table.update(values)
    return table
