"""Rules about which files change, and how large they are."""

from collections.abc import Iterator

from boundline_core.api import Finding
from boundline_plugins._shared.text.wording import some
from boundline_plugins.guardians.rules.cases import Case, edit_of


def protect(case: Case) -> Iterator[Finding]:
    for file in case.files:
        yield Finding(
            path=file.path,
            message=f"{file.path} was {edit_of(file)}, but the rule {case.rule.name} protects it.",
            fix="Delete it." if file.is_new else "Put it back as it was.",
            key=file.after.digest if file.after else "",  # a waiver covers this edit, and no later one
        )


def also(case: Case) -> Iterator[Finding]:
    wanted = case.rule.also
    assert wanted
    if not any(file.path in wanted and not file.is_deleted for file in case.change.files):
        changed = some([file.path for file in case.files], 3)
        yield Finding(
            path=case.files[0].path,
            message=f"{changed} changed, so the rule {case.rule.name} wants a change to {wanted} too.",
            fix=f"Bring {wanted} up to date.",
        )


def max_files(case: Case) -> Iterator[Finding]:
    limit = case.rule.max_files
    assert limit
    if len(case.files) > limit:
        yield Finding(
            message=f"{len(case.files):,} files changed, and the rule {case.rule.name} allows {limit:,}.",
            fix="Split the change, or leave out the edits that it does not need.",
            detail=some([file.path for file in case.files], 20),
        )


def max_file_bytes(case: Case) -> Iterator[Finding]:
    limit = case.rule.max_file_bytes
    assert limit
    for file in case.files:
        is_kept = not file.after or file.after.is_protected
        size = len(file.new or b"") if is_kept else (case.services.root / file.path).lstat().st_size
        if size > max(limit, len(file.old or b"")):  # one that was too large already may not grow
            yield Finding(
                path=file.path,
                message=f"{file.path} has {size:,} bytes, and the rule {case.rule.name} allows {limit:,}.",
                fix="Make it smaller, split it, or keep it out of the repository.",
            )
