"""What a sandboxed command sees. Homes, and the folders where sockets live, are empty but for the tools."""

import functools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from boundline_core.api import PrivateStore, Services, Settings, personal_folder, pool_folders
from boundline_plugins._shared.secrets.sensitive import secret_files

_PLUGINS = str(Path(__file__).parents[2])
_CORE = str(Path(__file__).parents[3] / "boundline_core")  # which an adapter in Python may import
_PRIVATE = ("/home", "/root", "/tmp", "/var/tmp", "/run", "/mnt", "/media")
_TOOLS_AT_HOME = (
    *(".pyenv", ".nvm", ".volta", ".asdf", ".sdkman", ".rustup", "go", ".m2/repository"),
    *(".cargo/bin", ".cargo/registry", ".cargo/git", ".cache/pypoetry/virtualenvs"),
    *(".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/uv/python", ".local/share/uv/tools"),
    *(".local/share/mise/installs", ".local/share/virtualenvs"),
)
_CREDENTIALS_AT_HOME = (  # for when a folder that holds them is in view after all
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials"),
    *(".npmrc", ".pypirc", ".config/gh", ".config/gcloud", ".local/share/keyrings"),
    *(".cargo/credentials", ".cargo/credentials.toml"),
)
_MACHINE_SECRETS = ("/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")


def private_folders() -> list[Path]:
    names = (*_PRIVATE, str(Path.home()), *filter(None, map(os.environ.get, ("XDG_RUNTIME_DIR", "TMPDIR"))))
    folders = {Path(name).resolve() for name in names} - {Path("/")}
    return sorted(filter(Path.is_dir, folders))


def absolute_path(path: Path, workspace: Path) -> Path:
    """Make a path absolute. No link in the workspace is followed, as a worker could point it anywhere."""
    path = Path(os.path.normpath(workspace / path))
    return path if path.is_relative_to(workspace) else path.resolve()


def hidden_among(paths: Iterable[Path], private: Sequence[Path], asked_for: Sequence[Path]) -> list[Path]:
    """Return the paths that need a mount, outermost first. A whole private folder must be `asked_for`."""
    forms: set[Path] = set()
    for path in paths:
        if path.is_absolute():
            forms |= {Path(os.path.normpath(path)), path.resolve()}
    shown: list[Path] = []
    for path in sorted(filter(os.path.exists, forms)):
        is_hidden = any(map(path.is_relative_to, private)) and not any(map(path.is_relative_to, shown))
        holds_private = any(folder.is_relative_to(path) for folder in private)
        if is_hidden and (path in asked_for or not holds_private):
            shown.append(path)
    return shown


def tools(env: Mapping[str, str], settings: Settings) -> Iterator[Path]:
    """Yield the PATH's programs and their libraries, Boundline's probes, and what the commands name."""
    for name in _TOOLS_AT_HOME:
        yield Path.home() / name
    yield from map(Path, (sys.prefix, sys.base_prefix, _PLUGINS, _CORE, "/etc/resolv.conf"))
    yield from map(Path, env.get("PYTHONPATH", "").split(os.pathsep))
    for program in _named_paths(settings):
        yield program
        yield from _installation(program.parent)
    for folder in map(Path, env.get("PATH", "").split(os.pathsep)):
        yield folder
        yield from _installation(folder)


def _named_paths(settings: Settings) -> list[Path]:
    """Return the absolute paths in the operator's commands."""
    commands = [worker.partition(":")[2] for worker in (settings.worker, *settings.race)]
    commands.append(settings.adapter.command or "")
    for check in settings.checks:
        commands += [check.prepare or "", check.command]
    return [Path(word) for word in re.findall(r"""(?<![^\s"'=])/[^\s"';&|]+""", " ".join(commands))]


def _installation(folder: Path) -> Iterator[Path]:
    """Yield what the programs in a `bin` or `shims` folder need around them."""
    if folder.name not in ("bin", "shims"):
        return
    home = Path.home()
    yield folder if folder.parent in (home, home / ".local", home / ".cargo") else folder.parent
    prefix = (folder / "python").resolve().parent.parent  # of a virtual environment's own Python
    if any(prefix.glob("lib/python3*/os.py")):
        yield prefix


def repository(workspace: Path) -> Iterator[Path]:
    """Yield the repository around the workspace, and a linked worktree's main one."""
    top = workspace
    for folder in (workspace, *workspace.parents):
        if (folder / ".git").exists():
            top = folder
            break
    yield top
    if (top / ".git").is_file():
        own = top / (top / ".git").read_text(errors="replace").removeprefix("gitdir:").strip()
        yield (own.parent.parent if own.parent.name == "worktrees" else own).resolve()


def slot_of(root: Path) -> Path | None:
    """Return the folder that has a private checkout, its environments and the links to its neighbours."""
    return next((folder for folder in root.parents if folder.parent.parent in pool_folders()), None)


def top_of(root: Path, slot: Path) -> Path:
    """Return the top of the repository in a private checkout."""
    inside = [folder for folder in (root, *root.parents) if folder.is_relative_to(slot)]
    return next((folder for folder in inside if (folder / ".git").exists()), root)


def shared_among(paths: Iterable[Path], services: Services) -> list[Path]:
    """Return those of the user's own paths that checkouts share. One that leads elsewhere is left out."""
    shared = [absolute_path(Path(name), services.workspace) for name in services.settings.checkouts.share]
    inside = [path for path in paths if any(map(path.is_relative_to, shared))]
    return [path for path in inside if path.exists() and path.resolve() == path]


def credentials(services: Services, root: Path) -> list[Path]:
    """List the paths to hide: credentials, and the checkpoints that hold copies. No tracked file is one."""
    found = [Path.home() / name for name in _CREDENTIALS_AT_HOME]
    found += [*map(Path, _MACHINE_SECRETS), personal_folder(), *PrivateStore.homes()]
    found += [services.workspace / ".boundline/checkpoints", services.workspace / ".boundline/traces"]
    for folder in (root, services.workspace):
        found += [folder / path for path in _ignored_secrets(services)]
    return [path.resolve() for path in filter(os.path.exists, found)]


@functools.lru_cache(maxsize=1)
def _ignored_secrets(services: Services) -> list[str]:
    return list(secret_files(services.root, services.ignored()))
