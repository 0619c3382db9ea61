"""Old source with stand-ins for new names and parameters. A test that does not compile shows nothing.

A new function returns an empty value, so only a test that looks at its result can fail.
"""

from boundline_plugins._shared.runners.stand_ins.crashes import mark
from boundline_plugins._shared.runners.stand_ins.versions import Edit, Versions
from boundline_plugins.runners.cargo.stubs.items import NewItems
from boundline_plugins.runners.cargo.stubs.members import new_members
from boundline_plugins.runners.cargo.stubs.parameters import new_parameters


def with_stubs(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    if not path.endswith(".rs") or new is None:
        return old
    versions = Versions(path, old, new)
    items = NewItems(versions)
    edits = [*new_members(versions), *new_parameters(versions)]
    edits += items.edits(" ".join(edit.text for edit in edits))
    if not edits:
        return old or b""  # a new `mod` needs its file
    return versions.edited([*edits, Edit.insert(len(old or b""), mark(items.names))])
