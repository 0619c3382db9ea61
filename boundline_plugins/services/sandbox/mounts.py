"""What a sandboxed command sees. Homes, and the folders where sockets live, are empty but for the tools."""

import functools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from boundline_core.api import PrivateStore, Services, Settings, personal_folder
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


def settled(path: Path, workspace: Path) -> Path:
    """No link in the workspace is followed, as a worker could point it anywhere."""
    path = Path(os.path.normpath(workspace / path))
    return path if path.is_relative_to(workspace) else path.resolve()


def hidden_among(paths: Iterable[Path], private: Sequence[Path], asked_for: Sequence[Path]) -> list[Path]:
    """Those that need a mount, outermost first. A whole private folder only if it is `asked_for`."""
    shown: list[Path] = []
    forms = {
        form
        for path in paths
        if path.is_absolute()
        for form in (Path(os.path.normpath(path)), path.resolve())
    }
    for path in sorted(filter(os.path.exists, forms)):
        is_hidden = any(map(path.is_relative_to, private)) and not any(map(path.is_relative_to, shown))
        if is_hidden and (path in asked_for or not any(folder.is_relative_to(path) for folder in private)):
            shown.append(path)
    return shown


def tools(env: Mapping[str, str], settings: Settings) -> Iterator[Path]:
    """The PATH's programs and their libraries, Boundline's probes, and what the operator's commands name."""
    home = Path.home()
    yield from (home / name for name in _TOOLS_AT_HOME)
    yield from map(Path, (sys.prefix, sys.base_prefix, _PLUGINS, _CORE, "/etc/resolv.conf"))
    yield from map(Path, env.get("PYTHONPATH", "").split(os.pathsep))
    named = [
        settings.worker.partition(":")[2],
        settings.adapter.command or "",
        *(f"{each.prepare or ''} {each.command}" for each in settings.checks),
    ]
    programs = [Path(word) for word in re.findall(r"""(?<![^\s"'=])/[^\s"';&|]+""", " ".join(named))]
    yield from programs
    on_path = [Path(folder) for folder in env.get("PATH", "").split(os.pathsep)]
    for folder in (*on_path, *(each.parent for each in programs)):
        if folder.name in ("bin", "shims"):
            yield folder if folder.parent in (home, home / ".local", home / ".cargo") else folder.parent
            prefix = (folder / "python").resolve().parent.parent  # of a virtual environment's own Python
            if any(prefix.glob("lib/python3*/os.py")):
                yield prefix
    yield from on_path


def repository(workspace: Path) -> Iterator[Path]:
    """The repository around the workspace, and a linked worktree's main one."""
    top = next(
        (folder for folder in (workspace, *workspace.parents) if (folder / ".git").exists()), workspace
    )
    yield top
    if (top / ".git").is_file():
        own = top / (top / ".git").read_text(errors="replace").removeprefix("gitdir:").strip()
        yield (own.parent.parent if own.parent.name == "worktrees" else own).resolve()


def credentials(services: Services, root: Path) -> list[Path]:
    """With the checkpoints, which hold copies of them. A tracked file is no secret from its checks."""
    ignored = _ignored_secrets(services)
    found = [
        *(Path.home() / name for name in _CREDENTIALS_AT_HOME),
        *map(Path, _MACHINE_SECRETS),
        personal_folder(),
        *PrivateStore.homes(),
        *(services.workspace / ".boundline" / name for name in ("checkpoints", "traces")),
        *(folder / path for folder in (root, services.workspace) for path in ignored),
    ]
    return [path.resolve() for path in filter(os.path.exists, found)]


@functools.lru_cache(maxsize=1)
def _ignored_secrets(services: Services) -> list[str]:
    return list(secret_files(services.workspace, services.ignored()))
