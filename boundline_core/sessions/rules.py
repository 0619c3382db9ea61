"""Which rules are in force: for a session, and for a command without one."""

import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

import attrs

from boundline_core.checkout.disk import Disk
from boundline_core.configuration import config
from boundline_core.configuration.config import Rules
from boundline_core.configuration.layers import Table, merge
from boundline_core.errors import BoundlineError
from boundline_core.journal.events.effects import ProcessStarted
from boundline_core.journal.session import Session
from boundline_core.layout import RULE_FILES, Layout, is_rule_file
from boundline_core.plugins.policies import policies_for
from boundline_core.records.settings import Settings
from boundline_core.records.tree import same_content
from boundline_core.storage import MB

#: To land several results together relaxes these, as each result has met a policy's locks on them.
_MET_BY_EACH_PART = ("workflow", "worker", "race", "examiner", "profile", "require", "disable")


def rules_for(layout: Layout, session: Session, flags: Table) -> Rules:
    """Return the rules of a session, with these flags over those that it remembers."""
    of_parts = dict(session.combination.settings) if session.combination else {}
    files, flags = _trusted_files(layout, session), of_parts | flags_of(session, flags)
    return resolve(layout, files, flags, exempt=_MET_BY_EACH_PART if of_parts else ())


def resolve(
    layout: Layout,
    files: Mapping[str, Table],
    flags: Table,
    *,
    lenient: bool = False,
    exempt: Collection[str] = (),
) -> Rules:
    """Return the rules of these files and flags, with the policies that they name.

    Earlier rules are taken `lenient`ly, so that the change which brings them in line with a policy can pass.
    """
    policies = policies_for(config.own_layers(layout, files, flags), any_version=lenient)
    return config.resolve(layout, files, flags, policies, lenient=lenient, exempt=exempt)


def flags_of(session: Session, typed: Table) -> Table:
    """Return a session's flags with these over them. A worker that is named alone ends its race."""
    ends_race: Table = {"race": []} if session.race and "worker" in typed else {}
    policies = dict.fromkeys([*session.flags.get("extends", ()), *typed.get("extends", ())])  # none is shed
    return merge(session.flags, ends_race | typed | ({"extends": list(policies)} if policies else {}))


def _trusted_files(layout: Layout, session: Session) -> dict[str, Table]:
    """Return the files on disk, unless the worker may have rewritten one. Only the operator may."""
    disk = Disk(layout.home, MB)
    rewritten = any(
        same_content(disk.entry(path), edit.after)
        for path, edit in session.touched.items()
        if is_rule_file(path)
    )
    unaccounted = any(
        event.on_resume != "rerun" for event in ProcessStarted.among(session.unfinished.values())
    )
    if session.run and (rewritten or unaccounted):
        return dict(session.run.files)
    return config.read_rules(layout)


def rules_with(layout: Layout, replaced: Mapping[str, bytes | None], flags: Table) -> Rules:
    """Return the rules that there would be with some files `replaced`, where None is no file."""
    return resolve(layout, _replaced_files(layout, replaced), flags, lenient=True)


def rules_without_session(
    layout: Layout, replaced: Mapping[str, bytes | None], flags: Table, *, only: bool
) -> Rules:
    """Return the rules on disk, with some files `replaced`. With `only`, just the `flags` name guardians."""
    rules = resolve(layout, config.read_rules(layout), flags)
    if replaced:
        files = _replaced_files(layout, replaced)
        try:
            rules = _with_guardians_of(rules.settings, layout, files, flags)
        except BoundlineError as error:  # the files on disk have no such fault
            message = str(error).replace(f"{layout.home}/", "The base's ", 1)
            raise BoundlineError(message, code=error.code, next_command=error.next_command) from None
    settings = rules.settings
    named = {f"guardians.{name}" for name in flags.get("guardians", ())}
    others = [f"guardians.{name}" for name in settings.enabled("guardians")] if only else []
    if named:  # else no change is judged at all
        others = [label for label in others if not rules.locked_by(label)]
    disable = tuple(label for label in (*settings.disable, *others) if label not in named)
    return attrs.evolve(rules, settings=attrs.evolve(settings, disable=disable))


def _with_guardians_of(on_disk: Settings, layout: Layout, files: Mapping[str, Table], flags: Table) -> Rules:
    """Return the rules of `files`, with any further guardian that the settings on disk turn on."""
    known = resolve(layout, files, flags, lenient=True).settings.enabled("guardians")
    added = [name for name in on_disk.guardians if name not in known]
    options = {name: table for name, table in on_disk.options.get("guardians", {}).items() if name in added}
    more = {"guardians": added, "options": {"guardians": options}}
    return resolve(layout, files, merge(more, flags, additive=("guardians",)), lenient=True)


def _replaced_files(layout: Layout, replaced: Mapping[str, bytes | None]) -> dict[str, Table]:
    with tempfile.TemporaryDirectory(prefix="boundline-") as folder:
        stand_in = Layout(Path(folder))
        files = {path: layout.home / path for path in (*RULE_FILES, *layout.guardian_files())}
        contents = {path: file.read_bytes() for path, file in files.items() if file.is_file()}
        for path, content in {**contents, **replaced}.items():
            if content is not None:
                (stand_in.home / path).parent.mkdir(parents=True, exist_ok=True)
                (stand_in.home / path).write_bytes(content)
        try:
            return config.read_rules(stand_in)
        except BoundlineError as error:
            message = str(error).replace(f"{folder}/", "the base's ")
            raise BoundlineError(
                message[0].upper() + message[1:], code=error.code, next_command="boundline check --new-rules"
            ) from None
