"""ruff, bandit, mypy and pyright."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from boundline_core.api import Issue
from boundline_plugins._shared import extras
from boundline_plugins._shared.guardians import cache
from boundline_plugins.guardians.linters.tools import Settings, Tool, Unusable

_PYTHON = (".py", ".pyi")
_QUOTES_A_PASSWORD = ("B105", "B106", "B107")
_SELDOM_TYPED = r"(^|/)(tests?|docs?|examples?|build|venv)/"


def _read_ruff(report: str) -> Iterator[Issue]:
    for item in json.loads(report):
        hint = (item["fix"] or {}).get("message") or ""
        yield Issue(
            item["filename"], item["location"]["row"], item["code"] or "syntax", item["message"], hint
        )


def _call_bandit(folder: Path, settings: Settings) -> Iterator[list[str]]:
    """Its default exclusions match parts of names: `.git` would leave out `.github/`."""
    files = [f"--ini={name}" if name == ".bandit" else f"--configfile={name}" for name in settings]
    yield files if "exclude" in settings.get(".bandit", "") else [*files, "--exclude="]


def _read_bandit(report: str) -> Iterator[Issue]:
    found = json.loads(report)
    for item in found["results"]:
        rule, text = item["test_id"], item["issue_text"]
        yield Issue(
            item["filename"],
            item["line_number"],
            rule,
            text.partition(":")[0] if rule in _QUOTES_A_PASSWORD else text,
            hint=f"Use a safe alternative; {item['more_info']} explains the danger",
            minor="LOW" in (item["issue_severity"], item["issue_confidence"]),
        )
    for item in found["errors"]:
        message = f"bandit could not scan this file: {item['reason']}"
        hint = "If it is for a newer Python, install bandit in the project's .venv"
        yield Issue(item["filename"], 1, "unscanned", message, hint, minor=True)


def _call_mypy(folder: Path, settings: Settings) -> Iterator[list[str]]:
    names_its_files = re.search(
        r"(?m)(^|')(files|packages|modules)(\s*[=:]|':)", str(next(iter(settings.values())))
    )
    yield [] if names_its_files else [f"--exclude={_SELDOM_TYPED}", "."]


def _mypy_variables(folder: Path) -> dict[str, str | None]:
    """An editable install in a Python that has no copy, such as the system's, leads to the user's `src`."""
    source = "src" if (folder / "src").is_dir() and not (folder / "src/__init__.py").exists() else None
    return {"MYPYPATH": os.pathsep.join(filter(None, [source, os.environ.get("MYPYPATH")])) or None}


def _read_mypy(report: str) -> Iterator[Issue]:
    if "(errors prevented further checking)" in report:
        raise Unusable("stopped before it had checked everything")
    if not re.search(r"(?m)^(Success: no issues found|Found \d+ errors? in)", report):
        raise ValueError("no summary")
    for path, line, message, rule in re.findall(
        r"(?m)^(.+?)(?::(\d+))?(?::\d+)*: error: (.*?)(?:  \[([\w-]+)\])?$", report
    ):
        yield Issue(path, int(line or 1), rule or "misc", message)


def _read_pyright(report: str) -> Iterator[Issue]:
    for item in json.loads(report)["generalDiagnostics"]:
        if item["severity"] != "information":
            line = item["range"]["start"]["line"] + 1 if "range" in item else 1
            rule, message = item.get("rule", "syntax"), item["message"].partition("\n")[0]
            yield Issue(item["file"], line, rule, message, minor=item["severity"] == "warning")


RUFF = Tool(
    name="ruff",
    sources=_PYTHON,
    reach="layout",  # the order of imports depends on which packages are the project's own
    settings={".ruff.toml": None, "ruff.toml": None, "pyproject.toml": "tool.ruff"},
    related_files=r"(?<!pyproject)\.toml$",
    calls=lambda folder, settings: [["check", "--no-fix"]],
    report_options=("--no-fix-only", "--no-cache", "--force-exclude", "--output-format=json"),
    variables=lambda folder: {"RUFF_OUTPUT_FILE": None},
    read=_read_ruff,
    install="pip install ruff",
)
BANDIT = Tool(
    name="bandit",
    sources=(".py",),
    reach="file",
    settings={".bandit": None, "pyproject.toml": "tool.bandit", "bandit.yaml": None, "bandit.yml": None},
    calls=_call_bandit,
    report_options=("--quiet", "--format=json"),
    variables=lambda folder: {"XDG_CACHE_HOME": str(cache.folder())},  # where it lists its plugins
    read=_read_bandit,
    install=extras.install_command("security"),
    bundled=True,
)
MYPY = Tool(
    name="mypy",
    sources=_PYTHON,
    reach="project",
    settings={"mypy.ini": None, ".mypy.ini": None, "pyproject.toml": "tool.mypy", "setup.cfg": "mypy"},
    calls=_call_mypy,
    report_options=("--cache-dir={scratch}/cache", "--no-pretty", "--no-color-output", "--error-summary"),
    python_options=("--python-executable=python",),
    variables=_mypy_variables,
    read=_read_mypy,
    install="pip install mypy",
)
PYRIGHT = Tool(
    name="pyright",
    sources=_PYTHON,
    reach="project",
    settings={"pyrightconfig.json": None, "pyproject.toml": "tool.pyright"},
    related_files=r"pyright[^/]*\.json$",
    calls=lambda folder, settings: [[]],
    report_options=("--outputjson",),
    read=_read_pyright,
    install="pip install pyright",
)
