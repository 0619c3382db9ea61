"""The one way to run git."""

import functools
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from boundline_core.system.secrets.redactor import Redactor


class Git:
    """Git in one folder. It gets no secret, and no variable that would lead it to another repository.

    `env` adds variables, and `settings` are given with `-c`. A session's `redactor` knows more secrets
    than those of the environment.
    """

    def __init__(
        self,
        folder: Path,
        *,
        env: Mapping[str, str] = {},
        settings: Mapping[str, str] = {},
        redactor: Redactor | None = None,
    ) -> None:
        self._folder = folder
        inherited = redactor.child_environment() if redactor else _environment(*os.environ.items())
        self._env = {**inherited, **env}
        self._command = ["git"]
        for name, value in {"core.fsmonitor": "false", **settings}.items():
            self._command += ["-c", f"{name}={value}"]

    @staticmethod
    def is_installed() -> bool:
        return shutil.which("git") is not None

    def run(
        self, *arguments: str, stdin: bytes = b"", meanwhile: Callable[[], None] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git to its end, whatever its exit status. `meanwhile` is work to do while it is busy."""
        command, pipe = [*self._command, *arguments], subprocess.PIPE
        with subprocess.Popen(
            command, cwd=self._folder, env=self._env, stdin=pipe, stdout=pipe, stderr=pipe
        ) as process:
            if meanwhile:
                meanwhile()
            stdout, stderr = process.communicate(stdin)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes | None:
        """Return what git prints, or None if it fails or is not installed."""
        try:
            done = self.run(*arguments, stdin=stdin)
        except OSError:
            return None
        return None if done.returncode else done.stdout


@functools.lru_cache(1)
def _environment(*variables: tuple[str, str]) -> dict[str, str]:
    """Look for secrets among this process's `variables` only when they have changed."""
    return Redactor().child_environment()
