"""Reading ctest's logs. An id is the test's name.

`LastTest.log` says "Passed" of a test that was skipped or could not start. The lists beside it know better.
"""

import functools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import attrs

from boundline_core.api import Invocation, TestResult
from boundline_plugins._shared.environments.documents import read_text
from boundline_plugins._shared.runners.junit import frames_in, numbered
from boundline_plugins._shared.runners.reports import excerpt, own_path

_ENTRY = re.compile(
    r'^(?P<number>\d+)/\d+ Test: (?P<name>.*)\nCommand: "(?P<program>[^"\n]*).*\n'
    r"Directory: .*\n.*\nOutput:\n-+\n(?P<output>(?s:.*?))<end of output>\n"
    r"Test time = +(?P<seconds>[\d.]+) sec\n-+\n(?P<verdict>.*)",
    re.MULTILINE,
)
_HOME = re.compile(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", re.MULTILINE)
_NAMES_A_TEST = re.compile(r"(^|[/_.-])(?i:(unit)?tests?)[/_.-]|[a-z]Tests?\.")


@attrs.frozen(slots=False)
class Run:
    """One run of ctest."""

    folder: Path  # where it ran: the build folder, or one inside it
    files: list[Path]  # its logs
    build: Path
    source: Path | None  # what was configured there

    @classmethod
    def of(cls, folder: Path, files: list[Path]) -> "Run":
        for build in (folder, *folder.parents):
            if home := _HOME.search(read_text(build / "CMakeCache.txt")):
                return cls(folder, files, build, Path(home[1]).resolve())
        return cls(folder, files, folder, None)

    def log(self, name: str) -> str:
        """Return the text of a log. A dashboard's run adds its tag to the name."""
        return "".join(read_text(file) for file in self.files if file.stem.partition("_")[0] == name)

    def listed(self, name: str) -> set[int]:
        return {int(number) for number in re.findall(r"^(\d+):", self.log(name), re.MULTILINE)}

    @functools.cached_property
    def targets(self) -> dict[str, Path]:
        """The folder of each target's object files."""
        lines = read_text(self.build / "CMakeFiles/TargetDirectories.txt").splitlines()
        return {Path(line).stem: Path(line) for line in lines}


def results(run: Run, invocation: Invocation) -> Iterator[TestResult]:
    failed, skipped = run.listed("LastTestsFailed"), run.listed("LastTestsDisabled")
    file_of = functools.cache(lambda program: _test_file(Path(program).name, run, invocation))
    tests: dict[int, TestResult] = {}
    for entry in _ENTRY.finditer(run.log("LastTest")):
        number, path = int(entry["number"]), file_of(entry["program"])
        test = TestResult(id=entry["name"], outcome="passed", path=path, seconds=float(entry["seconds"]))
        if number in skipped or not (entry["program"] or number in failed):
            test = attrs.evolve(test, outcome="skipped")
        elif number in failed or entry["verdict"].startswith("Test Fail"):
            test = _failure(test, entry, run, invocation)
        elif number in tests:  # `--repeat` logs every try
            test = attrs.evolve(test, flaky=tests[number].failing or tests[number].flaky)
        tests[number] = test
    return numbered(tests[number] for number in sorted(tests))


def _failure(test: TestResult, entry: re.Match[str], run: Run, invocation: Invocation) -> TestResult:
    has_started = bool(entry["program"])
    output = "\n".join(entry["output"].strip().splitlines()[-15:])
    folder = os.path.relpath(run.folder, invocation.root)
    words = ["ctest", "--test-dir", folder, "--output-on-failure", "-R", f"^{re.escape(test.id)}$"]
    prepare = invocation.check.lines[:-1]
    return attrs.evolve(
        test,
        outcome="failed",
        conclusive=has_started,
        message=excerpt(output) if has_started else "Its program or a file that it needs was not found.",
        frames=frames_in(entry["output"], invocation),
        command=" && ".join([*(f"({line})" for line in prepare), shlex.join(words)]),
    )


def _test_file(target: str, run: Run, invocation: Invocation) -> str | None:
    """Return the one file of tests that a program was compiled from."""
    objects = run.targets.get(target)
    if not (objects and run.source and objects.is_relative_to(run.build)):
        return None
    folder = run.source / objects.parent.parent.relative_to(run.build)
    paths = []
    for file in objects.rglob("*.o"):
        name = file.relative_to(objects).with_suffix("").as_posix().replace("__/", "../")
        path = own_path(folder / name, invocation.root)
        if path and path in invocation.files and _NAMES_A_TEST.search(path):
            paths.append(path)
    paths = [path for path in paths if Path(path).stem == target] or paths
    return paths[0] if len(paths) == 1 else None
