"""eslint and tsc."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import Issue
from boundline_plugins.guardians.linters.formats import loose_json
from boundline_plugins.guardians.linters.tools import Settings, Tool, Unusable

_SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_ESLINT_SETTINGS = (
    *(f"eslint.config.{ending}" for ending in ("js", "mjs", "cjs", "ts", "mts", "cts")),
    *(f".eslintrc{ending}" for ending in ("", ".js", ".cjs", ".json", ".yaml", ".yml")),
)


def _read_eslint(report: str) -> Iterator[Issue]:
    for file in json.loads(report):
        for item in file["messages"]:
            if "line" in item or item.get("fatal"):  # the others only say that the file is ignored
                rule = item.get("ruleId") or ("syntax" if item.get("fatal") else "directive")
                minor = item["severity"] < 2
                yield Issue(file["filePath"], item.get("line", 1), rule, item["message"], minor=minor)


def _call_tsc(folder: Path, settings: Settings) -> list[list[str]]:
    """A tsconfig.json with no files of its own only refers to the real ones."""
    projects = ["."]
    try:
        table = loose_json(settings["tsconfig.json"])
        if table["files"] == [] and not table.get("include"):
            projects = [str(reference["path"]) for reference in table["references"]]
    except (ValueError, KeyError, TypeError):
        pass  # it has files, or tsc will say what is wrong with it
    return [["--noEmit", "--project", project] for project in projects]


def _read_tsc(report: str) -> Iterator[Issue]:
    if re.search(r"(?m)^(error TS|\S*tsconfig[^(\n]*\.json\()", report):
        raise Unusable("objected to its settings, and checked nothing")
    for path, line, rule, message in re.findall(r"(?m)^(\S.*?)\((\d+),\d+\): error (TS\d+): (.*)", report):
        yield Issue(path, int(line), rule, message)


ESLINT = Tool(
    name="eslint",
    sources=(*_SCRIPTS, ".vue", ".svelte", ".astro"),
    reach="imports",
    settings={**dict.fromkeys(_ESLINT_SETTINGS), "package.json": "eslintConfig"},
    related_files=r"(^|/)(\.eslintignore|eslint[.-][^/]*)$",
    calls=lambda folder, settings: [[]],
    # Unless it has another place for it, eslint deletes the project's cache.
    report_options=("--format=json", "--cache-location={scratch}/cache"),
    read=_read_eslint,
    install="npm install",
)
TSC = Tool(
    name="tsc",
    sources=(*_SCRIPTS, ".json"),
    reach="project",
    settings={"tsconfig.json": None},
    related_files=r"tsconfig[^/]*\.json$",
    calls=_call_tsc,
    report_options=("--pretty", "false", "--incremental", "--tsBuildInfoFile", "{scratch}/cache/build"),
    read=_read_tsc,
    install="npm install",
)
