"""The check of a CMake project: configure it with its tests switched on, build it, and run ctest."""

import os
import re
import shlex
from pathlib import Path

from boundline_core.api import Check, Detection, Git
from boundline_plugins._shared.environments.documents import read_text
from boundline_plugins.runners.scripts.cmake_presets import usable_preset

OWN_BUILD = ".cmake-build"  # for a project that has git ignore no build folder
_ENABLES_TESTS = re.compile(r"\benable_testing\s*\(|\binclude\s*\(\s*CTest\s*\)", re.IGNORECASE)
_LEADS_TO_TESTS = re.compile(
    rf"{_ENABLES_TESTS.pattern}|\badd_test\s*\(|\badd_subdirectory\s*\([^)]*test|_discover_tests\b",
    re.IGNORECASE,
)
_TEST_SWITCH = re.compile(r"(\w+_)?(unit)?test(s|ing)?", re.IGNORECASE)
_OTHER_SWITCH = re.compile(
    r"(^|_)(no|not|skip|disable|without|install|system|external|fuzz\w*|perf\w*|bench\w*|cuda|gpu|long|slow|memcheck"
    r"|integration|network|online|stress|extra|compile|for)_",
    re.IGNORECASE,
)
_STATEMENT = re.compile(r"^[ \t]*(\w+)[ \t]*\(([^)]*)\)?", re.MULTILINE)


def find(root: Path) -> Detection | None:
    top = _code(root / "CMakeLists.txt")
    if not re.search(r"(?im)^\s*project\s*\(", top):
        return None
    code = "\n".join([top, *map(_code, sorted(root.glob("cmake/*.cmake")))])
    inner = ""
    if not _ENABLES_TESTS.search(code):  # then ctest finds the tests only in the folder that enables them
        lists = (file for file in sorted(root.glob("*[Tt]est*/CMakeLists.txt")) if file.parent.name in top)
        if not (file := next((file for file in lists if _ENABLES_TESTS.search(_code(file))), None)):
            return None
        inner = file.parent.name

    preset = usable_preset(root)
    wanted = preset.build if preset else "build"
    build = wanted if wanted and _is_free(wanted, root) else OWN_BUILD
    options = [f"-D{name}=ON" for name in _test_switches(code)]
    steps = [
        ["cmake", *(["--preset", preset.name] if preset else ["-S", "."]), "-B", build, *options],
        ["cmake", "--build", build, "--parallel", "4"],
    ]
    prepare = " && ".join(map(shlex.join, steps))
    if build == OWN_BUILD:
        prepare = f"mkdir -p {build} && echo '*' > {build}/.gitignore && {prepare}"
    if preset and preset.tests and build == wanted and not inner:
        place = ["--preset", preset.tests]
    else:
        place = ["--test-dir", Path(build, inner).as_posix()]
    check = Check(command=shlex.join(["ctest", *place, "--output-on-failure"]), prepare=prepare)
    return Detection(summary="CMake, with ctest", checks=(check,))


def _code(file: Path) -> str:
    return re.sub(r"#\[\[(?s:.*?)\]\]|#.*", "", read_text(file))


def _is_free(name: str, root: Path) -> bool:
    """Return whether git ignores a folder, and it holds nothing but this project's build."""
    build = root / name
    if (
        not Git.is_installed()
        or Git(root).run("check-ignore", "--quiet", f"{name}/CMakeCache.txt").returncode
    ):
        return False
    if Git(root).output("ls-files", "--", name):
        return False
    home = re.search(r"(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", read_text(build / "CMakeCache.txt"))
    if home:
        return os.path.realpath(home[1]) == os.path.realpath(root)
    return not os.path.lexists(build) or (build.is_dir() and not any(build.iterdir()))


def _test_switches(code: str) -> list[str]:
    """Return the variables on which the tests depend, but for the options that are on anyway."""
    conditions: list[str] = []  # of the blocks that are open
    guards, already_on = [], set()
    for statement in _STATEMENT.finditer(code):
        name, arguments = statement[1].lower(), statement[2]
        if name == "if":
            conditions.append(arguments)
        elif name in ("elseif", "else") and conditions:
            conditions[-1] = arguments if name == "elseif" else ""
        elif name == "endif" and conditions:
            conditions.pop()
        elif name == "option" and arguments.split()[-1:] == ["ON"]:
            already_on.add(arguments.split()[0])
        elif _LEADS_TO_TESTS.search(statement[0]):
            guards += re.findall(
                r"(?<![\w}])[A-Za-z]\w*", re.sub(r"\b(NOT|TARGET)\s+\S+", "", " ".join(conditions))
            )
    names = [name for name in dict.fromkeys(guards) if _TEST_SWITCH.fullmatch(name)]
    return [name for name in names if name not in already_on and not _OTHER_SWITCH.search(name)]
