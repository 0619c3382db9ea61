"""Where things are on disk."""

import contextlib
import copy
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from boundline_core.errors import BoundlineError
from boundline_core.storage import digest, file_lock, write_atomically

#: The name of a workspace's own folder.
FOLDER = ".boundline"
#: Patterns for what Boundline itself writes in that folder, and git should ignore.
RUNTIME_FILES = (
    *("session.json", "execution.json", "hashes.json", "learnings.json", ".boundline-*"),
    *("traces/", "checkpoints/", "damaged/", "running/", "context-intelligence/", "handoffs/"),
    *("reports/", "exports/", "queue/"),
)
RULE_FILES = (f"{FOLDER}/config.toml", f"{FOLDER}/workflows.toml")
GUARDIANS = f"{FOLDER}/guardians"
STATE_GOAL = 'boundline goal "TEXT"'
WITHHELD = "[Withheld from the workspace, as it quotes an ignored file.]"
_RUST_FILES = ("active-session", "sessions", "cluster.toml")


def is_rule_file(path: str) -> bool:
    return path in RULE_FILES or (path.rpartition("/")[0] == GUARDIANS and path.lower().endswith(".toml"))


def personal_folder() -> Path:
    """What is the user's, and no workspace's: defaults, keys and standing answers."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "boundline")


def personal_config() -> Path:
    return personal_folder() / "config.toml"


def spare_folders(name: str) -> list[Path]:
    """Return this user's temporary folder for when their home cannot serve, unless another user has it."""
    # Not `gettempdir`, which writes a file to choose, and so fails on the full disk that needs a prune.
    spare = Path(os.environ.get("TMPDIR") or "/tmp", f"boundline-{name}-{os.getuid()}")
    is_foreign = os.path.lexists(spare) and spare.lstat().st_uid != os.getuid()
    return [] if is_foreign else [spare]


def pool_folders() -> list[Path]:
    """Return where the user's private checkouts lie, of every workspace: the usual folder, and a spare."""
    import platformdirs

    caches = [platformdirs.user_cache_path("boundline"), *spare_folders("cache")]
    return [cache.resolve() / "checkouts" for cache in caches]


def ignore_own_folders(workspace: Path) -> None:
    """Have git ignore the user's Boundline folders that lie in `workspace`, as when that is their home.

    Not the cache as a whole: the checkouts of other projects lie in it, and some tools obey a file above.
    """
    import platformdirs

    cache, state = platformdirs.user_cache_path("boundline"), platformdirs.user_state_path("boundline")
    for folder in state, cache / "linters", cache / "models", cache / "replies":
        if workspace in folder.resolve().parents and not (folder / ".gitignore").exists():
            with contextlib.suppress(OSError):  # then nothing else is written there either
                folder.mkdir(0o700, parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")


def event_file(session: Path, seq: int) -> Path:
    return session / f"{seq:06}.json"


def background_mark(session: Path) -> Path:
    """Return the file that keeps a session from being the current one. It is empty until the work lands."""
    return session / "background"


def is_background(session: Path) -> bool:
    return background_mark(session).exists()


def edit_command(path: Path | str) -> str:
    return f"${{EDITOR:-vi}} {shlex.quote(str(path))}"


def foreign_state(evidence: Path) -> BoundlineError:
    return BoundlineError(
        f"{evidence} was written by the Rust program that is also named Boundline. "
        "Its formats differ, so nothing was touched.",
        code="foreign_state",
        next_command=f"mv {FOLDER} {FOLDER}-rust",
    )


def too_new(path: Path, version: object) -> BoundlineError:
    return BoundlineError(
        f"{path} has format version {version}, which this Boundline does not know. Upgrade Boundline.",
        code="version_unknown",
        next_command="boundline --version",
    )


class Layout:
    """The places that a command deals with.

    - `home` is the project's own folder. Its `.boundline/` has the settings, the journals and the memory.
    - `state` has the working files of one session, such as its lock and the tags of its commands.

    Work happens in a `Checkout`, which may be a private copy of the home.
    """

    def __init__(self, home: Path, *, state: Path | None = None) -> None:
        self.home = home
        self.folder = home / FOLDER
        self.config, self.workflows = (home / name for name in RULE_FILES)
        self.session = self.folder / "session.json"
        self.execution = self.folder / "execution.json"
        self.traces = self.folder / "traces"
        self.damaged = self.folder / "damaged"
        self.learnings = self.folder / "learnings.json"
        self.identity = self.folder / "running/workspace.id"
        self.withdrawn = self.folder / "running/withdrawn.json"  # ignored paths with no content left here
        self.lock = self.folder / "running/writer.lock"
        self.liveness_lock = self.folder / "running/writer.beacon"
        self.turn_lock = self.folder / "running/turn.lock"
        self.landing = (
            self.folder / "running/landing.txt"
        )  # names the session whose landing may be unfinished
        self.states = self.folder / "running/sessions.d"  # 0.1.0 takes a name without a dot for a tag

        self.state = state or self.folder

    @property
    def hashes(self) -> Path:
        """Until a session has written `.gitignore`, only the folder of `check`'s traces is ignored."""
        is_ignored = (self.folder / ".gitignore").exists()
        return self.folder / ("hashes.json" if is_ignored else "traces/checks/hashes")

    @property
    def session_lock(self) -> Path:
        return self.state / "session.lock"

    @property
    def session_liveness_lock(self) -> Path:
        return self.state / "session.beacon"

    @property
    def running(self) -> Path:
        return self.state / "running"

    @classmethod
    def find(cls, folder: str | os.PathLike[str] | None = None) -> "Layout":
        """`folder`; or the nearest folder upward that has a workspace, else the current one."""
        start = Path(folder or ".").resolve()
        if not start.is_dir():
            raise BoundlineError(
                f"The workspace {start} is not a folder.",
                code="workspace_missing",
                next_command="boundline init --workspace DIR",
            )
        upward = () if folder else _upward(start)
        layout = cls(next((parent for parent in upward if (parent / FOLDER).is_dir()), start))
        for name in _RUST_FILES:
            if (layout.folder / name).exists():
                raise foreign_state(layout.folder / name)
        if layout.session.is_file() and b'"latest_status":' in layout.session.read_bytes():
            raise foreign_state(layout.session)
        return layout

    @classmethod
    def of_journal(cls, folder: Path) -> "Layout":
        """Return the layout of the workspace that has `folder` among its traces."""
        return cls(folder.absolute().parent.parent.parent)

    def for_session(self, name: str) -> "Layout":
        """Return this layout with the state folder of the session that has this name."""
        layout = copy.copy(self)  # joining every path anew would be half the cost of reading a status
        layout.state = self.states / name
        return layout

    def view_of(self, session: Path | None) -> Path:
        """Return the file with a session's saved status. One in the background has its own."""
        return (
            self.states / session.name / "session.json"
            if session and is_background(session)
            else self.session
        )

    def key(self) -> str | None:
        """Return the name under which the user's own folders know this workspace, if it has one yet.

        It comes from a random name in an ignored file, which survives a move and is never committed.
        """
        return digest(self.identity.read_bytes())[:32] if self.identity.is_file() else None

    def make_key(self) -> None:
        if self.identity.exists():
            return
        self.identity.parent.mkdir(exist_ok=True)
        with contextlib.suppress(OSError):
            (self.identity.parent / ".gitignore").write_text("*\n")
        with file_lock(self.identity.with_suffix(".lock")):
            if not self.identity.exists():
                write_atomically(self.identity, os.urandom(16).hex().encode())

    def original(self) -> Path | None:
        """Return the workspace that this folder is a private checkout of, if it is one."""
        pools = filter(self.home.is_relative_to, pool_folders() if "checkouts" in self.home.parts else ())
        if not (pool := next(pools, None)):
            return None
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            key, slot, _, *place = self.home.relative_to(pool).parts
            workspace = Path(json.loads((pool / key / slot / "checkout.json").read_bytes())["workspace"])
            if list(workspace.parts[-len(place) :]) == place:
                return workspace
        return None

    def refuse_checkout(self) -> None:
        """Raise if this is a private checkout, which has its project's `.boundline/` and is no workspace."""
        if original := self.original():
            raise BoundlineError(
                f"This folder is a private checkout of {original}, whose sessions are driven from there.",
                code="in_checkout",
                next_command=f"cd {shlex.quote(str(original))}",
            )

    @property
    def initialized(self) -> bool:
        return self.folder.is_dir()

    def require(self) -> None:
        if not self.initialized:
            raise BoundlineError(
                f"There is no Boundline workspace in {self.home}.",
                code="workspace_missing",
                next_command="boundline init",
            )

    def guardian_files(self) -> list[str]:
        paths = (f"{GUARDIANS}/{file.name}" for file in (self.home / GUARDIANS).glob("[!.]*"))
        return sorted(filter(is_rule_file, paths))

    def guidance_files(self) -> list[str]:
        """They count even where git ignores the whole of `.boundline/`."""
        folder = self.folder / "guidance"
        files = [folder] if folder.is_symlink() else folder.rglob("[!.]*.[mM][dD]")
        return sorted(file.relative_to(self.home).as_posix() for file in files)

    def sessions(self) -> list[Path]:
        """The folders that hold a journal, oldest first."""
        return list(filter(_has_journal, self._numbered_folders()))

    def current_session(self) -> Path | None:
        """The latest that is not in the background."""
        folders = reversed(self._numbered_folders())
        return next(
            (folder for folder in folders if not is_background(folder) and _has_journal(folder)), None
        )

    def last_session(self) -> Path | None:
        return next(filter(_has_journal, reversed(self._numbered_folders())), None)

    def session_named(self, name: str) -> Path:
        """Return the folder of the session with this number or name."""
        if re.fullmatch(r"\d+-[a-z0-9-]{1,40}", name) and _has_journal(self.traces / name):
            return self.traces / name
        for folder in reversed(self._numbered_folders()):
            is_named = name == folder.name or name.lstrip("0") == str(number_of(folder.name))
            if is_named and _has_journal(folder):
                return folder
        message = f"There is no session {name!r}."
        raise BoundlineError(message, code="session_unknown", next_command="boundline session list")

    def _numbered_folders(self) -> list[Path]:
        folders = [each for each in self.traces.glob("[0-9]*-*") if each.name.partition("-")[0].isdecimal()]
        return sorted(folders, key=lambda folder: number_of(folder.name))


def number_of(session: str) -> int:
    return int(session.partition("-")[0])


def _has_journal(folder: Path) -> bool:
    return any(event_file(folder, seq).exists() for seq in (1, 2))


def _upward(start: Path) -> Iterator[Path]:
    """A linked worktree keeps its own state, even if it lies inside the main one."""
    for folder in (start, *start.parents):
        yield folder
        if (link := folder / ".git").is_file() and b"/worktrees/" in link.read_bytes():
            return
