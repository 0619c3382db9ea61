"""Reading and searching, in bounded pieces."""

import contextlib
import io
import posixpath
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from boundline_core.api import EffectError, ProjectPaths, Services
from boundline_plugins._shared.secrets.sensitive import SECRET_FILE, listed
from boundline_plugins._shared.text.wording import count, some

PAGE_CHARACTERS = 40_000
MOST_MATCHES = 60
MOST_SEARCHED_BYTES = 1_000_000


def read_file(arguments: Mapping[str, Any], services: Services) -> str:
    lines = list(io.StringIO(services.effects.read(arguments["path"]).removeprefix("\ufeff")))
    first = int(arguments.get("line", 1))
    if first > max(1, len(lines)):
        raise EffectError(f"The file has only {len(lines)} lines.")
    page, stop = "", first + int(arguments.get("count", len(lines)))
    for number, line in enumerate(lines[first - 1 :], first):
        if number == stop or (page and len(page) + len(line) > PAGE_CHARACTERS):
            return f"{page}[Lines {first} to {number - 1} of {len(lines)}. Read on with line={number}.]"
        page += line if len(line) <= PAGE_CHARACTERS else f"{line[:PAGE_CHARACTERS]}[This line was cut.]\n"
    return page or "[The file is empty.]"


def search(arguments: Mapping[str, Any], services: Services) -> str:
    query, paths = arguments["query"], ProjectPaths(services.workspace)
    folder = posixpath.normpath(paths.relative(paths.shown(arguments.get("path") or ".")))
    name = f"search {query!r}" if folder == "." else f"search {query!r} in {folder}"

    def find(services: Services) -> str:
        too_large: list[str] = []
        matches = list(islice(_matches(services, query.lower(), folder, too_large), MOST_MATCHES + 1))
        services.record("searched", f"{name}: {count(len(matches), 'result')}")
        if len(matches) > MOST_MATCHES:
            matches[-1] = "[There are more. Narrow the query, or give a path.]"
        unread = f" Too large to search: {some(too_large)}." if too_large else ""
        return "\n".join(matches) or f"Nothing matches.{unread}"

    return services.remember(name, str, find)


def _matches(services: Services, query: str, folder: str, too_large: list[str]) -> Iterator[str]:
    is_denied = listed(services.settings.deny_paths)
    for path in services.files():
        is_inside = folder in (".", path) or path.startswith(f"{folder}/")
        if not is_inside or path.startswith(".boundline/") or is_denied(path):
            continue
        if query in path.lower():
            yield path
        content = "" if SECRET_FILE.search(path) else _searchable(services.root / path)
        if content is None:
            too_large.append(path)
        elif query in content.lower() and "\0" not in content:
            for number, line in enumerate(services.redactor.mask(content).split("\n"), 1):
                if query in line.lower():
                    yield f"{path}:{number}: {line.strip()[:200]}"


def _searchable(file: Path) -> str | None:
    """None for a file that is too large. A link, or a file that cannot be read, counts as empty."""
    with contextlib.suppress(OSError):
        if not file.is_symlink():
            is_large = file.stat().st_size > MOST_SEARCHED_BYTES
            return None if is_large else file.read_text(encoding="utf-8", errors="replace")
    return ""
