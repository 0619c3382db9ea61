"""The `Commits` service: git commits that hold the session's edits and nothing else.

The edits are merged into HEAD in an index of their own. So whatever else is staged or
modified stays that way, even in the same files.
"""

import os
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path

from boundline_core.api import BoundlineError, Entry, FileChange, Git, Service, Services, hookimpl, read_head
from boundline_plugins._shared.git.repository import Blob
from boundline_plugins._shared.secrets.patterns import masked
from boundline_plugins._shared.text.wording import tail

_COMMIT = "git -c gc.auto=0 -c maintenance.auto=false commit --quiet --cleanup=whitespace --file=-"
_LINK = "120000"


class GitCommits:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._top = services.root

    def ready(self) -> None:
        if not Git.is_installed():
            raise _refusal("A commit needs git, which is not installed.", "boundline run --no-commit")
        workspace = self._services.root
        is_inside = self._in(workspace).run("check-ignore", "--quiet", ".").returncode == 1  # and not ignored
        if not (is_inside or (workspace / ".git").exists()):
            raise _refusal("The workspace is not in a git repository.", "git init")
        self._top = self._find_top()
        if any(
            self._in(self._top).run("var", f"GIT_{who}_IDENT").returncode for who in ("AUTHOR", "COMMITTER")
        ):
            raise _refusal("Git does not know who you are.", "git config user.email ADDRESS")
        if operation := read_head(workspace).operation:
            raise _refusal(f"{operation} is under way. Finish it first, or run with --no-commit.")
        if self._git("ls-files", "--unmerged"):
            raise _refusal("The index has conflicts. Resolve them first, or run with --no-commit.")

    def commit(self, files: Sequence[FileChange], message: str) -> str | None:
        self._top = self._find_top()
        parent, made = self._resolve("HEAD"), None
        with tempfile.TemporaryDirectory(prefix="boundline-") as folder:
            index = f"{folder}/index"
            self._git("read-tree", parent or "--empty", index=index)
            unchanged = self._git("write-tree", index=index)
            committed, staged = self._updates(files, index), self._updates(files, None)
            self._git("update-index", "-z", "--index-info", stdin=committed, index=index)
            if (tree := self._git("write-tree", index=index)) != unchanged:
                made = self._commit(index, masked(message), parent, tree.decode().strip())
        try:
            self._git("update-index", "-z", "--index-info", stdin=staged)
        except BoundlineError:
            if made:
                self._take_back(parent)
            raise
        return made

    def _take_back(self, parent: str | None) -> None:
        self._git("update-ref", *(("HEAD", parent) if parent else ("-d", "HEAD")))

    def _commit(self, index: str, message: str, parent: str | None, tree: str) -> str | None:
        """Commit with the user's identity, signing and hooks. A hook may refuse the change, but not alter it.

        Hooks are the user's programs, so this one command is an effect: journalled, and bounded in time.
        """
        env = {"GIT_INDEX_FILE": index}
        done = self._services.effects.run(_COMMIT, stdin=message, env=env, on_resume="rerun", confined=False)
        if done.exit_code != 0:
            raise _refusal(f"Git refused:\n{tail(done.output, 10)}\n", "boundline run --commit")
        if self._resolve("HEAD^{tree}") != tree:
            self._take_back(parent)
            raise _refusal("A git hook altered the change, so the commit was taken back.")
        return self._resolve("HEAD")

    def _updates(self, files: Sequence[FileChange], index: str | None) -> bytes:
        """Return the input for `update-index` that adds these changes to an index."""
        indexed: dict[str, Blob | None] = {}
        for line in os.fsdecode(self._git("ls-files", "-z", "--stage", index=index)).split("\0")[:-1]:
            info, _, path = line.partition("\t")
            indexed[path] = Blob(*info.split()[:2])
        updates: dict[str, Blob | None] = {}
        for file in files:
            path = (self._services.root / file.path).relative_to(self._top).as_posix()
            if any((self._top / folder / ".git").exists() for folder in Path(path).parents[:-1]):
                raise _refusal(f"{file.path} belongs to a nested repository.")
            if path in indexed or not self._is_ignored(path):
                indexed[path] = updates[path] = self._changed(indexed.get(path), file, path)
        nothing = Blob("0", "0" * len(self._git("hash-object", "--stdin").strip()))
        ordered = sorted(updates.items(), key=lambda item: item[1] is not None)  # a file may become a folder
        return os.fsencode("".join(f"{' '.join(blob or nothing)}\t{path}\0" for path, blob in ordered))

    def _is_ignored(self, path: str) -> bool:
        return self._in(self._top).run("check-ignore", "--quiet", "--no-index", f"./{path}").returncode == 0

    def _changed(self, blob: Blob | None, file: FileChange, path: str) -> Blob | None:
        if not file.is_protected:
            raise _refusal(f"{file.path} is too large for checkpoints.")
        old, new = self._stored(file.before, file.old, path), self._stored(file.after, file.new, path)
        if blob and old and new and old.mode == new.mode:
            new = new._replace(mode=blob.mode)  # git may have been told to ignore the file system's
        if (blob and blob.id) in (old and old.id, new and new.id):
            return new
        if blob is None:
            raise _refusal(f"{file.path} is not in git yet, so committing it would commit your work too.")
        merged = None
        if old and new and _LINK not in (blob.mode, old.mode, new.mode):
            merged = file.applied_to(self._git("cat-file", "--filters", f"--path={path}", blob.id))
        if merged is None or new is None:
            raise _refusal(f"In {file.path}, the session's edits overlap uncommitted ones of yours.")
        return Blob(new.mode, self._hash(merged, f"--path={path}"))

    def _stored(self, entry: Entry | None, content: bytes | None, path: str) -> Blob | None:
        if entry is None or content is None:
            return None
        if entry.is_link:
            return Blob(_LINK, self._hash(content, "--no-filters"))
        mode = "100755" if entry.mode & stat.S_IXUSR else "100644"
        return Blob(mode, self._hash(content, f"--path={path}"))

    def _hash(self, content: bytes, filters: str) -> str:
        return self._git("hash-object", "-w", "--stdin", filters, stdin=content).decode().strip()

    def _resolve(self, name: str) -> str | None:
        return (
            self._in(self._top).run("rev-parse", "--quiet", "--verify", name).stdout.decode().strip() or None
        )

    def _find_top(self) -> Path:
        done = self._in(self._services.root).run("rev-parse", "--show-toplevel")
        return Path(os.fsdecode(done.stdout.removesuffix(b"\n")))

    def _git(self, *arguments: str, stdin: bytes = b"", index: str | None = None) -> bytes:
        done = self._in(self._top, index).run(*arguments, stdin=stdin)
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()
            raise _refusal(f"`git {arguments[0]}` failed: {cause}", "boundline run --commit")
        return done.stdout

    def _in(self, folder: Path, index: str | None = None) -> Git:
        return Git(folder, env={"GIT_INDEX_FILE": index} if index else {}, redactor=self._services.redactor)


def _refusal(message: str, next_command: str = "git status") -> BoundlineError:
    return BoundlineError(message.strip(), code="commit_refused", next_command=next_command)


@hookimpl
def boundline_services() -> list[Service]:
    return [Service(name="commits", build=GitCommits)]
