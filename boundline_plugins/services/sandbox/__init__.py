"""The `sandbox` service: commands run inside bubblewrap."""

import functools
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from boundline_core.api import BoundlineError, Service, Services, hookimpl, pool_folders
from boundline_plugins.services.sandbox import mounts

_ISOLATION = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
)
_READ_ONLY = (".git", ".boundline", ".canon")  # in the workspace


@attrs.frozen(kw_only=True)
class Options:
    network: bool = False
    readable: tuple[str, ...] = ()  # what would be hidden, and is needed
    writable: tuple[str, ...] = ()


@functools.cache
def _program() -> str:
    if sys.platform != "linux" or not (program := shutil.which("bwrap")):
        raise _unavailable("it needs Linux and bubblewrap, and `bwrap` was not found")
    tried = subprocess.run([program, *_ISOLATION, "/bin/true"], env={}, capture_output=True, text=True)
    if tried.returncode:
        raise _unavailable(
            f"bubblewrap cannot start, perhaps as user namespaces are off ({tried.stderr.strip()})"
        )
    return program


def ready(argument: str, root: Path) -> None:
    _program()


def _unavailable(cause: str) -> BoundlineError:
    message = f"The sandbox is not available: {cause}."
    return BoundlineError(message, code="sandbox_unavailable", next_command="sudo apt install bubblewrap")


class Bubblewrap:
    """Later mounts cover earlier ones: the machine, less what is private, plus tools, plus the checkout."""

    def __init__(self, services: Services) -> None:
        self._services, self._program = services, _program()
        self._folder = tempfile.TemporaryDirectory(prefix="boundline-", ignore_cleanup_errors=True)
        folder = Path(self._folder.name).resolve()
        self._scratch, self._empty = folder / "scratch", folder / "empty"
        self._scratch.mkdir()
        self._empty.touch()

    def close(self) -> None:
        self._folder.cleanup()

    def wrapper(self, root: Path, scratch: Path | None, env: Mapping[str, str]) -> Sequence[str]:
        services, options, workspace = self._services, self._services.options, self._services.workspace
        readable = [mounts.absolute_path(Path(name).expanduser(), workspace) for name in options.readable]
        writable = [mounts.absolute_path(Path(name).expanduser(), workspace) for name in options.writable]
        words = [self._program, *_ISOLATION]
        if options.network:
            words.append("--share-net")

        def mount(how: str, paths: Sequence[Path], source: Path | None = None) -> None:
            for path in dict.fromkeys(paths):
                places = [path] if how == "--tmpfs" else [source or path, path]
                words.extend([how, *map(str, places)])

        private = mounts.private_folders()
        mount("--tmpfs", private)
        needed = [*mounts.tools(env, services.settings), *mounts.repository(workspace), *readable]
        needed = [workspace, *(path for path in needed if not path.is_relative_to(workspace))]
        mount("--ro-bind", mounts.hidden_among(needed, private, readable))
        outside = [path for path in writable if path.exists() and not path.is_relative_to(workspace)]
        mount("--bind", [self._scratch, *outside])
        mount("--tmpfs", [folder for folder in pool_folders() if folder.is_dir()])
        if slot := mounts.slot_of(root):
            top = mounts.top_of(root, slot)
            mount("--ro-bind", [workspace, slot])
            mount("--bind", [top, *slot.glob("environments"), *mounts.shared_among(writable, services)])
            mount("--ro-bind", list(top.glob(".git")))
        mount("--bind", [*filter(None, [scratch]), root])
        mount("--ro-bind", [root / name for name in _READ_ONLY if (root / name).exists()])
        if scratch and scratch.is_relative_to(root):
            mount("--bind", [scratch])
        inner = [path.relative_to(workspace) for path in readable if path.is_relative_to(workspace)]
        allowed = [*readable, *(root / path for path in inner)]
        secrets = [path for path in mounts.credentials(services, root) if path not in allowed]
        mount("--tmpfs", [path for path in secrets if path.is_dir()])
        mount("--ro-bind", [path for path in secrets if path.is_file()], self._empty)
        words += ["--setenv", "TMPDIR", str(self._scratch)]
        words += ["--setenv", "GOCACHE", env.get("GOCACHE") or str(self._scratch / "go-build")]
        return [*words, "--chdir", str(root), "--"]


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="sandbox", build=Bubblewrap, ready=ready, options=Options)]
