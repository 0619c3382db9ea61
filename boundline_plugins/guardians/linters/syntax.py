"""The `syntax` guardian: Python, JSON and TOML that parsed before the change must still parse."""

import json
import re
import shlex
import shutil
import sys
import tempfile
import tomllib
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomli

from boundline_core.api import FOLDER, Change, FileChange, Finding, Services, renames
from boundline_plugins._shared.runners.environment import virtualenv
from boundline_plugins.guardians.linters.formats import loose_json, without_comments

MOST_BYTES = 5_000_000
_LANGUAGES = {"py": "Python", "pyi": "Python", "json": "JSON", "toml": "TOML"}
_REPRODUCE = {
    "Python": 'python3 -c \'import sys; compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec")\'',
    "JSON": "python3 -m json.tool",
    "TOML": "python3 -c 'import sys, tomllib; tomllib.load(open(sys.argv[1], \"rb\"))'",
}
_TAKES_COMMENTS = re.compile(
    r"""
    (^|/) (
        \.(vscode|devcontainer|zed|gemini|opencode)/ | \.template\.config/
        | [^/]* ([tj]sconfig|appsettings|language-configuration|color-theme|icon-theme|cspell) [^/]*$
        | \.? (
            devcontainer(-feature)? | (eslint|babel|swc|jshint|oxlint|oxfmt|mocha|lua)rc(\.\w+)?
            | babel\.config | biome | deno | dprint | knip | tslint | typedoc | tsdoc | markdownlint
            | turbo | nx | project | lerna | rush | angular | wrangler | renovate(rc)? | opencode
            | api-(extractor|documenter) | pyrightconfig | launchSettings | omnisharp | ocelot | bicepconfig
        ) \.json$
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_READ_BY_PYTHON = ("pyproject.toml", "pytest.toml", ".pytest.toml", "tox.toml")
_ALWAYS_STRICT = ("package.json", "package-lock.json", "composer.json")
#: Where files are broken on purpose, or are templates.
_FIXTURE = re.compile(
    r"(^|/)(_*fixtures?_*|test_?data|test-data|__snapshots__|corpus|templates?)/|\{\{"
    r"|(^|/)(tests?|__tests__|spec)/(.*\.(json|toml)$|(.*/)?(data|cases|samples|resources|inputs?)/"
    r"|(.*/)?(?!test_)[^/]*(bad|broken|invalid|malformed|syntax)[^/]*$)"
)
_ASK_PYTHON = """
import os, sys
for name in os.listdir(sys.argv[1]):
    try: compile(open(os.path.join(sys.argv[1], name), "rb").read(), name, "exec")
    except Exception: continue
    open(os.path.join(sys.argv[1], name + ".parses"), "w")
"""
_NAME = "<the change>"
warnings.filterwarnings("ignore", module=_NAME)  # such as for an invalid escape, which is a linter's business


def check_syntax(change: Change, services: Services) -> Iterator[Finding]:
    files = [file for file in change.files if _language(file.path) and file.is_protected]
    broken: dict[FileChange, tuple[str, int | None]] = {}
    for file in files:
        if not file.after or file.after.is_link:
            continue
        if len(content := file.new or b"") > MOST_BYTES:
            message = f"It is over {MOST_BYTES // 1_000_000} MB, so its syntax was not checked."
            yield Finding(severity="observation", message=message, path=file.path, rule="not-run")
        elif error := _error(file, content):
            broken[file] = error
        elif Path(file.path).name in _READ_BY_PYTHON and _is_toml_1_0(file.old) and not _is_toml_1_0(content):
            yield Finding(
                severity="warning",
                message="This needs TOML 1.1, which pip and pytest do not read on Python 3.11 to 3.14.",
                path=file.path,
                rule="toml-1.1",
                fix="Unless the project's tools read it, keep each inline table on one line.",
            )
    if not broken:
        return

    old = {file.path: file.old for file in files if file in broken or file.is_deleted}
    old |= {new: old[former] for former, new in renames(files).items()}
    python_sources: list[bytes] = []
    for file in broken:
        if _language(file.path) == "Python":
            python_sources += filter(None, (old[file.path], file.new))
    accepted = _accepted(python_sources, services)
    for file, (reason, line) in broken.items():
        language, before = _language(file.path), old[file.path]
        if file.new in accepted or (before and before not in accepted and _error(file, before)):
            continue
        caveat = ""
        if _FIXTURE.search(file.path):
            caveat = "If it is broken on purpose, leave it."
        elif language == "Python" and _wants_newer_python(services.root):
            caveat = "If it is only too new for Boundline's Python, give the project a .venv."
        yield Finding(
            severity="blocker" if change.final and not caveat else "warning",
            message=f"This is not valid {language}: {reason.rstrip('.')}.",
            path=file.path,
            line=line,
            rule=language.lower(),
            fix=f"Fix the syntax. {caveat}".strip(),
            command=f"{_REPRODUCE[language]} {shlex.quote(f'./{file.path}')}",
        )


def has_known_language(change: Change, services: Services) -> bool:
    return any(_language(file.path) and not file.is_deleted for file in change.files)


def _language(path: str) -> str:
    return _LANGUAGES.get(Path(path).suffix[1:].lower(), "")


def _error(file: FileChange, content: bytes) -> tuple[str, int | None] | None:
    """Return what is wrong with one version of a file, and on which line."""
    try:
        match _language(file.path):
            case "Python":
                compile(content, _NAME, "exec", dont_inherit=True)
            case "TOML":
                reader = tomllib if file.path.startswith(f"{FOLDER}/") else tomli  # as Boundline does
                reader.loads(content.decode("utf-8-sig"))
            case _:
                _parse_json(file, content)
    except SyntaxError as error:
        return error.msg, error.lineno
    except json.JSONDecodeError as error:
        return error.msg.removesuffix(" at"), error.lineno
    except (RecursionError, MemoryError):
        return "it is nested too deeply", None
    except ValueError as error:
        place = re.search(r" \(at line (\d+), column \d+\)$", str(error))
        return (str(error)[: place.start()], int(place[1])) if place else (str(error), None)
    return None


def _is_toml_1_0(content: bytes | None) -> bool:
    try:
        tomllib.loads((content or b"").decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return False
    return True


def _parse_json(file: FileChange, content: bytes) -> None:
    """Comments are allowed where the file's readers are known to allow them, or it began with some."""
    try:
        json.loads(content, parse_int=str)
    except json.JSONDecodeError:
        first = (file.old or content).decode("utf-8-sig", "replace")
        is_known = _TAKES_COMMENTS.search(file.path) or b'"compilerOptions"' in content  # a shared tsconfig
        if Path(file.path).name in _ALWAYS_STRICT or not (is_known or without_comments(first) != first):
            raise
        loose_json(content.decode("utf-8-sig", "replace"))


def _accepted(sources: Sequence[bytes], services: Services) -> set[bytes]:
    """Return the sources that the project's own Python compiles. It may be newer than Boundline's."""
    venv = virtualenv(services.root)
    python = str(venv / "bin/python") if venv else shutil.which("python3")
    if not (sources and python) or Path(python).resolve() == Path(sys.executable).resolve():
        return set()
    with tempfile.TemporaryDirectory(prefix="boundline-") as scratch:
        for number, source in enumerate(sources):
            Path(scratch, str(number)).write_bytes(source)
        command = shlex.join([python, "-I", "-", scratch])
        services.effects.run(
            command,
            stdin=_ASK_PYTHON,
            timeout=60,
            on_resume="rerun",
            scratch=Path(scratch),
            title="syntax, by the project's Python",
        )
        return {source for number, source in enumerate(sources) if Path(scratch, f"{number}.parses").exists()}


def _wants_newer_python(root: Path) -> bool:
    """Whether the project names a Python that neither Boundline nor a .venv of its own can speak for."""
    files = [root / name for name in (".python-version", "pyproject.toml") if (root / name).is_file()]
    text = "\n".join(file.read_text("utf-8-sig", "replace") for file in files)
    minors = re.findall(r"""(?m)^(?:(?:requires-)?python *= *["'][>=~^ ]*)?3\.(\d+)""", text)
    return not virtualenv(root) and any(int(minor) > sys.version_info.minor for minor in minors)
