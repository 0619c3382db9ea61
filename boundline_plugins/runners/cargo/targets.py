"""One of a package's test programs, and the results that name it, whichever runner started it."""

import re
from pathlib import Path
from typing import Any

import attrs

from boundline_core.api import Place, TestResult
from boundline_plugins._shared.runners.reports import excerpt, own_path
from boundline_plugins._shared.runners.shims import Log, command_in

_PLACE = re.compile(r"(?:panicked at|^ +at|^ *-->) (\S[^:\n]{0,200}\.rs):(\d+)", re.MULTILINE)
_NOISE = re.compile(
    r"^(stack backtrace:\n( .*\n)*|note: .*RUST_BACKTRACE.*\n)| \(\d+\)(?= panicked)", re.MULTILINE
)
_SHAPING = re.compile(
    r"(?<!\S)(?:--(?:all-features|no-default-features|release)"
    r"|(?:-F|--features|--manifest-path)[ =]\S+)(?!\S)"
)


@attrs.frozen
class Target:
    package: str
    folder: Path
    file: Path
    kind: str
    name: str

    @classmethod
    def of(cls, package: str, manifest: str, target: dict[str, Any]) -> "Target":
        return cls(
            package, Path(manifest).parent, Path(target["src_path"]), target["kind"][0], target["name"]
        )

    @property
    def id(self) -> str:
        is_inside = self.file.is_relative_to(self.folder)
        return f"{self.package}::{self.file.relative_to(self.folder) if is_inside else self.file.name}"

    @property
    def is_library(self) -> bool:
        return self.kind not in ("bin", "test", "example", "bench")

    @property
    def selection(self) -> list[str]:
        return ["--lib"] if self.is_library else [f"--{self.kind}", self.name]

    def test_file(self, root: Path) -> str | None:
        return own_path(self.file, root) if self.kind == "test" else None

    def frames(self, text: str, root: Path) -> tuple[Place, ...]:
        """Paths are relative to the package or to its workspace, and come innermost first."""
        places = []
        for name, line in _PLACE.findall(text[:100_000]):
            files = (folder / name for folder in (self.folder, *self.folder.parents))
            if (file := next(filter(Path.is_file, files), None)) and (path := own_path(file, root)):
                places.append(Place(path=path, line=int(line)))
        return tuple(reversed(dict.fromkeys(places)))

    def command(self, arguments: list[str], log: Log, root: Path) -> str:
        runner = ["nextest", "run"] if "nextest" in log[0] else ["test"]
        shaping = " ".join(_SHAPING.findall(" ".join(flag.replace(" ", ",") for flag in log[0]["flags"])))
        return command_in(log, root, ["cargo", *runner, "-p", self.package, *shaping.split(), *arguments])

    def uncompiled(self, error: str, log: Log, root: Path) -> TestResult:
        """One error keeps all of the package's tests from running."""
        return TestResult(
            id=self.package,
            outcome="unloadable",
            path=self.test_file(root),
            message=excerpt(error),
            frames=self.frames(error, root)[-1:],
            command=self.command(["--no-run"], log, root),
        )


def panic_message(output: str) -> str:
    """Return what a failed test printed, from its panic on."""
    panic = output.rfind("\nthread '", 0, output.find(" panicked at ") + 1)
    return excerpt(_NOISE.sub("", output[max(panic, 0) :]))
