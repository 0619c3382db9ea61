"""Starts `mvn` or its wrapper so that every module's tests run, and gives the exit status that it would have.

`--fail-at-end` skips the modules that depend on a failing one. `--fail-never` does not, but exits with 0.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

RAN, FOUND_NO_TEST = "ran", "found-no-test"
AT_END = "--fail-at-end"
_ON_FAILURE = re.compile(r"-f(f|ae)|--fail-(fast|at-end)")
_OWN_BUSINESS = re.compile(r"-fn|--fail-never|-l|--log-file.*")  # with a log file, the verdict is not printed
_TEST_GOALS = {"test", "package", "integration-test", "verify", "install", "surefire:test"}
_SKIPS = re.compile(r"-D(skipTests|maven\.test\.skip)(=true)?")
_VERDICT = re.compile(rb"BUILD (SUCCESS|FAILURE)|(Failed to execute goal|\[Help 1\]|failures were ignored)")
_TESTS_RAN = re.compile(rb"Tests run: [1-9]")


def main(folder: Path, program: str, arguments: list[str]) -> int:
    settings = json.loads((folder / "settings.json").read_bytes())
    os.environ["PATH"] = os.pathsep.join(part for part in os.get_exec_path() if part != str(folder))
    if "MAVEN_ARGS" in os.environ:  # which has them for a wrapper that is not started here
        added = " ".join([AT_END, *settings["options"]])
        os.environ["MAVEN_ARGS"] = os.environ["MAVEN_ARGS"].replace(added, "")
    command = ["/bin/sh", "-c", 'exec "$@"', "sh", program]  # a shell says why it cannot start, and exits so
    if not Path.cwd().is_relative_to(settings["root"]):  # it is some test's own business
        os.execv(command[0], [*command, *arguments])
    (folder / RAN).touch()
    if _TEST_GOALS.isdisjoint(arguments) or any(map(_SKIPS.fullmatch, arguments)):
        os.execv(command[0], [*command, *arguments])

    goes_on = settings["has_modules"] and not any(map(_OWN_BUSINESS.fullmatch, arguments))
    if goes_on:
        arguments = [*(each for each in arguments if not _ON_FAILURE.fullmatch(each)), "--fail-never"]
    has_failed = has_tests = False
    with subprocess.Popen([*command, *arguments, *settings["options"]], stdout=subprocess.PIPE) as process:
        assert process.stdout
        for line in process.stdout:
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
            has_tests = has_tests or bool(_TESTS_RAN.search(line))
            if verdict := _VERDICT.search(line):  # the last one counts, as a test may print another build's
                has_failed = verdict[1] != b"SUCCESS"
    status = process.returncode or int(goes_on and has_failed)
    if not (status or has_tests):
        (folder / FOUND_NO_TEST).touch()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
