"""What a tool says about one version of the project, from the cache or from the tool."""

import contextlib
import hashlib
import os
import posixpath
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from boundline_core.api import EffectError, Issue, Runner, Services
from boundline_plugins._shared.guardians import cache
from boundline_plugins._shared.runners.batches import batches
from boundline_plugins._shared.runners.environment import CANNOT_START
from boundline_plugins._shared.runners.reports import MOST_REPORT_BYTES
from boundline_plugins._shared.text.wording import count
from boundline_plugins.guardians.linters import programs, tool_cache
from boundline_plugins.guardians.linters.programs import Program
from boundline_plugins.guardians.linters.tools import Crashed, Tool, Unusable
from boundline_plugins.guardians.linters.versions import Version

_TYPED = (".py", ".pyi", ".ts", ".tsx", ".mts", ".cts")


def lint(tool: Tool, version: Version, paths: Iterable[str], services: Services) -> list[Issue]:
    """Return the issues in those `paths` that the tool is configured for or, if it takes projects, theirs."""
    homes = defaultdict(list)
    for path in paths:
        if (home := version.home(tool, path)) is not None:
            homes[home].append(path)
    issues: list[Issue] = []
    for home, files in homes.items():
        issues += _lint_folder(tool, version, home, files, services)
    return issues


def _lint_folder(
    tool: Tool, version: Version, home: str, files: Sequence[str], services: Services
) -> Iterator[Issue]:
    """Yield the issues under one folder's settings. The tool runs only on what the cache lacks."""
    program = programs.find(tool, home, services)
    if tool.reach == "project":
        keys = _keys(tool, (program.stamp, _generated(services)), version, home, [home])
    else:
        keys = _keys(tool, program.stamp, version, home, files)
    results = cache.load(keys.values()) if program.stamp else {}
    if uncached := [unit for unit, key in keys.items() if key not in results]:
        fresh: dict[str, list[Issue]] = {keys[unit]: [] for unit in uncached}
        for issue in _run(tool, version, home, uncached, services):
            fresh[keys.get(issue.path, keys[uncached[0]])].append(issue)
        cache.store(fresh)
        results |= fresh
    for key in keys.values():
        yield from results[key]


def command_for(tool: Tool, version: Version, path: str, services: Services) -> str:
    """Return the command with which a person runs the tool on `path`."""
    configured = version.home(tool, path)
    home = configured or ""
    program = programs.find(tool, home, services)
    files = [] if tool.reach == "project" else [_argument(path, home)]
    calls = [[]] if configured is None else tool.calls(services.root / home, version.settings(tool, home))
    line = "; ".join(shlex.join([*program.typed, *call, *files]) for call in calls)
    return f"(cd {shlex.quote(f'./{home}')} && {line})" if home else line


def _generated(services: Services) -> list[tuple[str, int, int]]:
    """Stamp the ignored code that a type checker may read, such as generated declarations."""
    installed = {name for runner in services.available(Runner) for name in runner.environments}
    pending, stamps = [services.root / path for path in services.ignored()], []
    while pending:
        path = pending.pop()
        with contextlib.suppress(OSError):  # a check beside this one may be rewriting it
            if path.is_file() and path.suffix in _TYPED:
                stamps.append((str(path), (status := path.stat()).st_size, status.st_mtime_ns))
            elif path.is_dir() and not (path.is_symlink() or path.name in installed or _is_venv(path)):
                pending += path.iterdir()
    return sorted(stamps)


def _is_venv(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists()


def _keys(tool: Tool, stamp: object, version: Version, home: str, units: Sequence[str]) -> dict[str, str]:
    context = None if tool.reach == "file" else version.identity()
    shared = repr((tool.name, tool.report_options, stamp, home, version.settings(tool, home), context))
    prefix = hashlib.sha256(shared.encode()).hexdigest()

    def key(unit: str) -> str:
        content = version.digest(unit) or version.read(unit)
        return hashlib.sha256(repr((prefix, unit, content)).encode()).hexdigest()

    return {unit: key(unit) for unit in units}


@contextlib.contextmanager
def _laid_out(
    tool: Tool, version: Version, home: str, paths: Sequence[str], services: Services
) -> Iterator[tuple[Path, Path]]:
    """Yield a folder with as much of a version as the tool reads to judge these paths, and a scratch one."""
    follows_imports = tool.reach in ("imports", "project")
    with contextlib.ExitStack() as stack:
        if version.undone and follows_imports:
            stack.enter_context(_in_a_checkout(tool, version, paths, services))
        if tool.reach == "project":
            stamp = programs.find(tool, home, services).stamp
            context = stamp, _generated(services), version.settings(tool, home)
            scratch = stack.enter_context(tool_cache.borrowed(tool, home, context, services))
        else:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="boundline-"))).resolve()

        root = services.root
        if version.undone and not follows_imports:
            root = scratch / "old" / root.name
            version.write(root, paths)
            if tool.reach == "layout":
                version.mirror(root)
        yield root, scratch


@contextlib.contextmanager
def _in_a_checkout(tool: Tool, version: Version, paths: Sequence[str], services: Services) -> Iterator[None]:
    """Only in a checkout do editable installs and the links between packages lead to a version's files."""
    contents = version.old_contents() | {path: b"" for path in paths if not version.has(path)}
    try:
        with services.effects.trial(contents, f"Trying {tool.name} on the files before the change."):
            yield
    except EffectError as error:
        raise Crashed("could not be given the old files", str(error)) from error


def _run(tool: Tool, version: Version, home: str, paths: Sequence[str], services: Services) -> list[Issue]:
    settings = version.settings(tool, home)
    files = [] if tool.reach == "project" else paths
    needed = [*files, *(posixpath.join(home, name) for name in settings)]
    issues = []
    with _laid_out(tool, version, home, needed, services) as (root, scratch):
        program = programs.find(tool, home, services)
        folder = root / home
        report_options = [word.format(scratch=scratch) for word in tool.report_options]
        arguments = list(batches(_argument(path, home) for path in files)) or [[]]
        for call in tool.calls(folder, settings):
            command = shlex.join([*program.words, *call, *report_options])
            for batch in arguments:
                for issue in _invoke(tool, program, command, batch, folder, scratch, services):
                    place = Path(os.path.normpath(folder / issue.path))
                    if place.is_relative_to(root):
                        message = issue.message.replace(f"{root}/", "")
                        issues.append(
                            issue._replace(path=place.relative_to(root).as_posix(), message=message)
                        )
    return issues


def _invoke(
    tool: Tool,
    program: Program,
    command: str,
    files: Sequence[str],
    folder: Path,
    scratch: Path,
    services: Services,
) -> list[Issue]:
    """Run the tool once. The report goes to a file, as an effect keeps only the ends of its output."""
    report, timeout = scratch / "report", services.options.timeout
    command = f"{command} {shlex.join(files)} > {shlex.quote(str(report))}"
    if folder != services.root:
        command = f"cd {shlex.quote(str(folder))} && {command}"
    env = {**program.env, **tool.variables(folder)}
    title = f"{tool.name} on {count(len(files), 'file') if files else 'the project'}"
    if folder.is_relative_to(scratch):
        title += ", before the change"
    done = services.effects.run(
        command, env=env, timeout=timeout, on_resume="rerun", title=title, scratch=scratch
    )
    if done.exit_code is None:
        raise Crashed(f"ran for over {timeout:g} s", done.output)
    if done.exit_code in CANNOT_START:
        raise Unusable("cannot start", done.output)
    if report.exists() and report.stat().st_size > MOST_REPORT_BYTES:
        raise Crashed(f"wrote a report of over {MOST_REPORT_BYTES // 1_000_000} MB")
    text = report.read_text("utf-8", "replace") if report.exists() else ""
    output = f"{text[-2000:]}\n{done.output}".replace(f"{folder}/", "").strip()
    try:
        issues = list(tool.read(text))
    except Unusable as error:
        raise Unusable(str(error), output) from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Crashed("gave no readable report", output) from None
    if done.exit_code not in (0, 1, 2) or (done.exit_code and not issues):
        raise Crashed("failed without finishing its report", output)
    return issues


def _argument(path: str, home: str) -> str:
    relative = path.removeprefix(f"{home}/")
    return f"./{relative}" if relative.startswith(("-", "@")) else relative
