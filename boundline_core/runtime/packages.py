"""Giving a private checkout the packages that its tree declares, and telling the user which those are.

A checkout begins with the user's environments, which are taken to suit the user's manifests. Each
install starts from those, so it depends on nothing but the tree.
"""

from __future__ import annotations

import os
import shlex
import textwrap
import time
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from boundline_core.errors import Exit, some, suspend
from boundline_core.records.capabilities import Environment
from boundline_core.records.changes import Change
from boundline_core.records.environments import Install, PackageChange
from boundline_core.records.findings import Finding
from boundline_core.records.tree import Tree, outside
from boundline_core.runtime.effects.setup import run_unguarded
from boundline_core.runtime.reset import outside_tree

if TYPE_CHECKING:
    from boundline_core.runtime.runtime import Runtime

_Changes = dict[str, list[PackageChange]]  # by the environment's name
_MOST_NAMED = 8
_CLOCK_TICK_NS = 20_000_000  # by which a file's time may lag


class Packages:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._users = Tree({})
        self._unlike_users: Collection[str] = ()
        self._installed: _Changes | None = {}  # on top of the user's. None if that is not known
        self._began_ns: int | None = None  # when the first of those installs began

    @property
    def are_the_users(self) -> bool:
        """Whether the user's environments would do for the files on disk."""
        installs = (
            each for name, changes in self._wanted().items() for each in self._installs(name, changes)
        )
        return not any(install.command for install in installs)

    @property
    def are_installed(self) -> bool:
        return self._wanted() == self._installed

    def note_copy(self, users: Tree, start: Tree) -> None:
        """Be told that the checkout has the environments of the `users` tree, and the files of `start`."""
        self._users, self._unlike_users = users, users.edits_to(start).keys()
        self._installed, self._began_ns = {}, None

    def note_reset(self) -> None:
        """Be told that some environments may be the user's again."""
        if self._began_ns is not None:
            self._installed = None

    def install(self) -> Finding | None:
        """Make the environments suit the files on disk. Return a blocker if an installer fails."""
        runtime, checkout = self._runtime, self._runtime.checkout
        if not (runtime.session.in_checkout and checkout.in_copy and runtime.settings.checks):
            return None
        if self.are_installed or checkout.copy.worker.has_run:
            return None
        self._restore()
        for name, changes in self._wanted().items():
            for install in self._installs(name, changes):
                if install.command and (failure := self._run(install, changes)):
                    return failure
        self._installed = self._wanted()  # an installer may have brought the lock file up to date
        return None

    def require(self) -> None:
        """As `install`, where a failure is not the worker's to fix."""
        if failure := self.install():
            message = f"{failure.message}\n{textwrap.indent(failure.detail, '  ')}"
            raise suspend(Exit.PAUSED, "install_failed", message)

    def warnings(self, change: Change) -> Iterator[Finding]:
        """Yield a finding for each kind of environment whose packages the change declares otherwise."""
        runtime = self._runtime
        for environment in runtime.optional.available(Environment):
            changes = []
            for file in change.files:
                if environment.is_manifest(file.path) and outside([file.path], runtime.session.left_out):
                    changes += self._compare(environment, file.path, file.old, file.new)
            if not changes:
                continue
            lines = environment.describe(changes)
            installs = self._installs(environment.name, changes)
            command = " && ".join(self._in_its_folder(each, each.advice) for each in installs if each.advice)
            yield Finding(
                severity="warning",
                rule="dependencies",
                message=f"The change declares other packages: {some(lines, _MOST_NAMED)}.",
                fix=command and f"Once it has landed, update your own environment with `{command}`.",
                detail="\n".join(lines) if len(lines) > _MOST_NAMED else "",
                command=command,
            )

    def _wanted(self) -> _Changes:
        """Return how the manifests on disk differ from the user's."""
        runtime, session = self._runtime, self._runtime.session
        if not session.in_checkout:
            return {}
        edited = {*self._unlike_users, *session.touched, *(session.trial.edits if session.trial else ())}
        wanted: _Changes = {}
        for environment in runtime.optional.available(Environment):
            for path in outside(sorted(filter(environment.is_manifest, edited)), session.left_out):
                entry, file = self._users.files.get(path), runtime.checkout.root / path
                if entry and (entry.is_link or not entry.is_protected):
                    continue
                old = runtime.checkout.snapshots.get(entry.digest) if entry else None
                new = file.read_bytes() if file.is_file() else None
                if changes := self._compare(environment, path, old, new):
                    wanted.setdefault(environment.name, []).extend(changes)
        return wanted

    def _compare(
        self, environment: Environment, path: str, old: bytes | None, new: bytes | None
    ) -> list[PackageChange]:
        with self._runtime.plugins.blame(environment):
            return environment.compare(path, old, new)

    def _installs(self, name: str, changes: Sequence[PackageChange]) -> list[Install]:
        checkout, environment = self._runtime.checkout, self._runtime.plugins.get(Environment, name)
        copies = checkout.copy.environments if checkout.in_copy else {}
        with self._runtime.plugins.blame(environment):
            return list(environment.installs(checkout.root, changes, copies))

    def _restore(self) -> None:
        """Take back all that has been written outside the tree since the first install."""
        checkout = self._runtime.checkout
        if self._began_ns is not None:
            checkout.copy.worker.reset(*outside_tree(checkout), since=self._began_ns)
            checkout.needs_setup = True
        self._installed, self._began_ns = {}, None

    def _run(self, install: Install, changes: Sequence[PackageChange]) -> Finding | None:
        runtime, advice = self._runtime, self._in_its_folder(install, install.advice)
        if install.target and not install.target.resolve().is_relative_to(runtime.checkout.copy.folder):
            message = (
                f"The work declares other packages, but {install.target.name} is your own and no copy, so "
                "nothing is installed in it. Take it out of `checkouts.share`, and have git ignore it."
            )
            raise suspend(Exit.PAUSED, "environment_shared", message)

        self._installed, self._began_ns = None, self._began_ns or time.time_ns() - _CLOCK_TICK_NS
        command = self._in_its_folder(install, install.command)
        result = run_unguarded(runtime, command, install.variables, title=f"Installing packages: {advice}")
        if result.exit_code == 0:
            return None
        manifests = list(dict.fromkeys(change.path for change in changes))
        message = f"The packages of {some(manifests)} could not be installed."
        if runtime.settings.sandbox:
            message += " Like the checks, an install runs in the sandbox, which has no network by default."
        return Finding(
            message=message,
            path=manifests[0],
            rule="install",
            fix="Declare packages and versions that exist and fit together, or do without them.",
            detail="\n".join(result.output.splitlines()[-20:]),
            command=advice,
        )

    def _in_its_folder(self, install: Install, command: str) -> str:
        folder = os.path.relpath(install.folder, self._runtime.checkout.root)
        if folder == ".":
            return command
        return f"(cd {shlex.quote(folder if folder[0] != '-' else f'./{folder}')} && {command})"
